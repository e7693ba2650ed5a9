"""Ways to answer a problem: one prompt, the tool loop, a fitting script."""
