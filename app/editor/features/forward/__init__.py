"""Forward mode: the command, and the inspector's section that says which number moves."""
