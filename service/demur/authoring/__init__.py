"""What owners make without any data: a new model, and a new class of a running one."""
