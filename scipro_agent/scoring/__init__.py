"""Text and numbers in, numbers out."""
