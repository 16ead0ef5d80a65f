"""What the features build with: the workbench that they join, the widgets and the painter."""
