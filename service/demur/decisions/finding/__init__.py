"""Listing decisions by any filter, in a time that does not grow with their number."""
