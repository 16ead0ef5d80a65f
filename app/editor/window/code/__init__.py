"""The Code page."""
