"""Models from PyTorch and ONNX, as documents. Each importer is a table from its ops to the words in `words/`."""
