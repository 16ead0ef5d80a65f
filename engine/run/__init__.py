"""Running a program step by step, and what can be read from that: the trace, checks and the profile."""
