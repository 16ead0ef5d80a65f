"""Showing how backpropagation works. Everything here is derived from the ops' own rules."""
