"""Getting somewhere quickly: the command search, finding a node, and the minimap's switch."""
