"""What can be done with a stored decision: find, read, cancel, correct, give feedback, erase, export and replay."""
