"""The list of all kinds of node."""
