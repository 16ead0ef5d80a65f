"""Compiles a training step for speed. What is here serves both back ends."""
