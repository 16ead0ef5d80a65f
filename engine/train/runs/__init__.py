"""Whole runs of training: their curves, when they stop, going back in one, and choosing among many."""
