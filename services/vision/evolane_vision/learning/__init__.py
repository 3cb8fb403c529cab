"""Datasets, and the training and rating of encoders."""
