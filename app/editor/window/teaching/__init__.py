"""The stepper, practice, explanations, the nudge view and lessons."""
