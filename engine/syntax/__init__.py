"""Reads the text of a formula into terms."""
