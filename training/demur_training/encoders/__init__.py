"""Pretrained encoders: fetching one, exporting it to ONNX, and embedding texts or pictures with it."""
