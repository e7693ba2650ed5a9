"""The host's side of the sandbox."""
