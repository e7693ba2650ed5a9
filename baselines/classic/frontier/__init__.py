"""The textbook method of each frontier type, in a module of its name."""
