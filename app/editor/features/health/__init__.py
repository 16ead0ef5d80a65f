"""How each layer is doing, and what keeps the graph from learning."""
