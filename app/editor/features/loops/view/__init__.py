"""The part of this feature that calls the toolkit."""
