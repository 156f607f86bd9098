"""Deciding a table's rows offline, and showing the result."""
