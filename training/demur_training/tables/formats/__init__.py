"""Each kind of file → a header, and blocks of cells as text."""
