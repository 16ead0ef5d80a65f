"""The formula bar."""
