"""Measurements of the frontier suite: `python -m benchmarks.frontier --help`."""
