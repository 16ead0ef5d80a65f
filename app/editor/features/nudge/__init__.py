"""The nudge view: the loss as a function of one or two numbers."""
