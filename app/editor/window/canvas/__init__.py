"""The canvas in the window, with the palette and the fields that feed it."""
