"""The vision service: serves ONNX encoders, and collects data for, trains and rates them."""
