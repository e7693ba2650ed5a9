"""For each frontier type, in a module of its name, an answer from the stated ranges alone."""
