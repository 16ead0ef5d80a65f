"""Looking at a loop: one time step, or the gradient through all of them."""
