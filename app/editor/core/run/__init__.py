"""Training behind the window, and what is measured of it."""
