"""The formula bar, and the command that turns the backward pass into nodes."""
