"""A network's scores beside those of baselines, its ROC curve, and the columns that matter to it."""
