"""Demur's offline side: read tables, train or import a model, evaluate and simulate it, and learn its next version."""
