"""Demur's offline side: read tables, train or import a model, and evaluate it."""
