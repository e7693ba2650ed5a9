"""Reference solvers. Each gets the same folder as a model and imports nothing of the harness."""
