"""Shapes, colours, charts, mathematics and pictures of tensors, with no toolkit."""
