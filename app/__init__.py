"""Wiregrad."""
