"""Pictures of a graph for slides and handouts, made without a window."""
