"""What foreign ops do, said in ours. Both importers speak through these, and neither brings a kernel of its own."""
