"""A small dense network as units and connections."""
