"""Other people's ONNX graphs and score files → bundles."""
