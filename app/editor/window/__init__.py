"""The only part of Wiregrad that calls DearPyGui, and only from the main thread."""
