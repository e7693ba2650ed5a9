"""Questions: drawn from a seed, or read from a folder."""
