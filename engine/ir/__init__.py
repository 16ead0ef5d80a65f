"""The program form, the types of its values, and what an op declares."""
