"""The canvas without a toolkit: where things are, how they look, and what the pointer does to them."""
