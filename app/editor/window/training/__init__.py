"""The panel along the bottom: training, the log and the profile."""
