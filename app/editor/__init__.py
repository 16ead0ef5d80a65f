"""The editor. Only `window/` knows the toolkit; the rest runs and is tested without a display."""
