"""What a graph computes: ops, lowering, differentiation, training and export."""
