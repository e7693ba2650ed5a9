"""OpenAI's and Anthropic's batch APIs: one turn a request, within a day, at half price."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from scipro_agent.errors import UsageError
from scipro_agent.providers.errors import ProviderError
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.services import service_of


@dataclass(frozen=True)
class Progress:
    ended: bool
    total: int
    succeeded: int
    failed: int
    """Expired and cancelled requests too."""


class Batches(Protocol):
    """Every method makes one try and raises a ProviderError. All but `submit` are safe to repeat.

    A batch that the provider does not know raises UnknownBatch.
    """

    max_requests: int
    max_bytes: int

    def size(self, custom_id: str, request: Json) -> int:
        """What this request adds towards `max_bytes`."""
        ...

    def submit(self, tag: str, requests: Mapping[str, Json]) -> str:
        """The new batch's id. A custom id is 1 to 64 letters, digits, hyphens and underscores.

        After a Transient error the batch may exist all the same: `find` it before another try.
        """
        ...

    def find(self, tag: str, since: datetime, count: int, known: Collection[str]) -> str | None:
        """The id of a batch of `count` requests that was submitted at `since` but never noted.

        OpenAI keeps the tag. Anthropic does not, so its answer is the nearest in time that is not
        `known`, and may be someone else's: check its custom ids, and if so ask again.
        """
        ...

    def poll(self, batch_id: str) -> Progress: ...

    def results(self, batch_id: str) -> Iterator[tuple[str, Json | ProviderError]]:
        """For each request of an ended batch, in any order, its reply for `Provider.parse`.

        RateLimited for them all means that the account's queue had no room for a batch so large.
        """
        ...


def connect_batches(model: Model) -> Batches:
    """Raises a UsageError if the provider has no batch API or no key. It sends nothing."""
    from scipro_agent.providers.batches_anthropic import AnthropicBatches
    from scipro_agent.providers.batches_openai import OpenAIBatches
    from scipro_agent.providers.transport import Transport

    api = service_of(model).api
    if api == "chat":
        raise UsageError(
            f"--batch works with openai/ and anthropic/ models only. Run {model.spec} without it."
        )
    return (OpenAIBatches if api == "responses" else AnthropicBatches)(Transport(model))
