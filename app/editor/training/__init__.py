"""Training behind the window, and what is recorded of it."""
