"""What reviewers are told about a model: its guidelines, and a note for each class. Both are settings."""
