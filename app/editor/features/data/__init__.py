"""Datasets in the editor: their state, their pictures, and what can be done with them."""
