"""Setting, doing and grading homework."""
