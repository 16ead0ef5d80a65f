"""The window itself: the list of features, the frame loop, the menus, the dialogs for files and the status bar."""
