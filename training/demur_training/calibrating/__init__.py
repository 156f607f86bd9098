"""Fitting calibrators, and correcting for rebalanced data. A bundle stores the result as plain arrays."""
