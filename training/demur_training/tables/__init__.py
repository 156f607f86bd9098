"""Files as people save them → typed columns."""
