"""The table of runs, and the ways to make many at once: sweeps, the rate finder, and fitting a table."""
