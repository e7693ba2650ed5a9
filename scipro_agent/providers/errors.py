"""A provider's failures, sorted by what to do about them. No message holds a key."""

from typing import Literal

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.protocol import Usage

Cause = Literal["key", "quota", "model", "url", "setting", "overflow", "rate", "server", "request"]


class ProviderError(InfrastructureError):
    """The request failed and would fail again: this attempt ends, the run goes on.

    `billed` says whether the provider may have charged for it, and `usage` how much, if known.
    """

    cause: Cause | None = None
    """What the server objected to, if it said."""

    def __init__(self, message: str, *, billed: bool = False, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.billed = billed or usage is not None
        self.usage = usage


class Transient(ProviderError):
    """Worth another try, after `retry_after` seconds if the server named a time."""

    retry_after: float | None = None


class RateLimited(Transient):
    """Worth another try, and with fewer requests at once."""


class Unreachable(Transient):
    """No connection could be made, or the server stayed silent."""


class ContextOverflow(ProviderError):
    """The request did not fit the model's context, whether the server said so or cut it."""


class SilentCut(ContextOverflow):
    """The server seems to have cut the prompt to fit. That is for its owner to mend."""


class ServerCap(ProviderError):
    """A server's own cap on tokens cut the reply. That is for the user to mend."""


class UnknownBatch(ProviderError):
    """The provider has no such batch, or none under this key."""


class Fatal(ProviderError):
    """A bad key, a spent quota, an unknown model: every request would fail, so the run stops."""
