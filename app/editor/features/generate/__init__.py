"""Lets a network that has learned a text write, and shows what it would write next."""
