"""`demur examples`: labelled rows that a running service stores for a model."""
