"""Model APIs behind one small protocol."""
