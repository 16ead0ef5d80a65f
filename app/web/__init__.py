"""The player for notebooks and pages: a second view of the editor's own session and scene."""
