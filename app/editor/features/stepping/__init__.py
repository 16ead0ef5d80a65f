"""Stepping through backpropagation, explaining it and practising it, with no window."""
