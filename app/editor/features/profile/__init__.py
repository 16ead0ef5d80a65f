"""The Profile tab: how long each node takes."""
