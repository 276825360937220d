"""The ONNX graphs that turn a sensor's window into features."""
