"""Shows one tensor large, follows one of its numbers, and chooses the example that all pictures follow."""
