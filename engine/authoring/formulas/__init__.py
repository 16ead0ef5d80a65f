"""From a typed formula, or from Python's operators, to nodes. Text is parsed and never evaluated."""
