"""The canvas in the window, with the commands that edit the graph."""
