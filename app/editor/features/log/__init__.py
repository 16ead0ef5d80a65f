"""The Log tab: failed computations, mistakes of the editor, and weight updates."""
