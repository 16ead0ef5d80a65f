"""Compiles a training step for speed. What is here serves any back end."""
