"""The Inspector page, to which later features add their own sections."""
