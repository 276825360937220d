"""Helpers for writing ONNX graphs, and checked converters from scikit-learn."""
