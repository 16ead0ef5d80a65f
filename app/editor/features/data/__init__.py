"""Datasets: adding one, choosing its columns, building a network for it, and predicting."""
