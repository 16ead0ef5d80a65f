"""The document: nodes and wires, undoable edits, the file format and layout. It knows no arithmetic."""
