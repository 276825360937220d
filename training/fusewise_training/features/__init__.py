"""The ONNX graphs that turn windows into features, and the table of features that training works on."""
