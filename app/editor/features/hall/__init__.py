"""The hall view."""
