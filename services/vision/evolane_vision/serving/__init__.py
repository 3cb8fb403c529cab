"""Serving encoders with ONNX Runtime. Nothing here needs torch."""
