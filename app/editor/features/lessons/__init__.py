"""Lessons: pages of text with a graph, and tasks that the editor checks."""
