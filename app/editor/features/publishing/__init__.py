"""A static site for a graph, lessons or homework."""
