"""What a store says: in the terminal, as a page, as data."""
