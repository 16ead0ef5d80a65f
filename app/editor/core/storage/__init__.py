"""All that the editor keeps on disk: the user's files, copies of unsaved work, preferences and saved groups."""
