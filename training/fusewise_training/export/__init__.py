"""Fitted things to checked ONNX graphs, and graphs to a bundle."""
