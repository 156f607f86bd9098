"""`demur feedback`."""
