"""The editor. Only `kit/`, `shell/` and the views know the toolkit; the rest is tested without a display."""
