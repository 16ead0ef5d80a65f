"""Homework: `assigning` gives each student numbers of their own, and `grading` marks what they hand in."""
