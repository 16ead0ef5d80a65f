"""The network as an ONNX model, printed from its program. Only this package imports `onnx`."""
