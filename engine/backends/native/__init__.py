"""Compiles whole training steps, the update included, to machine code. docs/architecture.md follows one through."""
