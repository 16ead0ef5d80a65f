"""Training steps, and what follows them: scores and predictions."""
