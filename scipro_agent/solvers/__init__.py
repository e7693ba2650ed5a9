"""Ways to answer a problem: a model in our loop, a user's agent, a fitting program."""
