"""The two kinds of failure that a user sees as a message, never as a traceback or a score."""


class UsageError(Exception):
    """Bad input, or a machine that is not set up. The message gives the cause and the remedy."""


class InfrastructureError(Exception):
    """A provider, engine or disk failed. It is never the solver's doing."""
