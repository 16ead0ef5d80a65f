"""A folder for each feature, with its state, its commands and its view. `shell/features.py` lists them in order."""
