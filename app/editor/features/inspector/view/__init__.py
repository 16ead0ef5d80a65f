"""The Inspector page and its sections."""
