"""A model as a whole: its summary, the canvas coloured by one figure, and edits that reach through all of it."""
