"""Planning attempts, running them, and keeping what they cost and found."""
