"""The benchmark's question types, as data."""
