"""Labelled rows that are stored for a model: to learn from, and as known answers that measure reviewers."""
