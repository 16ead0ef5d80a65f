"""Data sets: reading or generating rows, preparing them, and dealing them out in batches."""
