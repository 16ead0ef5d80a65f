"""Whatever makes or rewrites documents: the palette, layers, formulas, unrolling and starter networks."""
