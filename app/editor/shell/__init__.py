"""What surrounds the views: menus, dialogs, tabs and the status bar."""
