"""Our best search for each frontier type, in a module of its name."""
