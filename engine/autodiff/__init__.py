"""Reverse-mode differentiation, from a program to a longer program."""
