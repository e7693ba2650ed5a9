"""OpenAI's and Anthropic's batch APIs: one turn a request, within a day, at half price."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Protocol

from scipro_agent.errors import UsageError
from scipro_agent.providers import wire
from scipro_agent.providers.errors import ProviderError, ServerError, UnknownBatch
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.services import service_of

if TYPE_CHECKING:
    from scipro_agent.providers.transport import Transport

_OPENAI_ENDPOINT = "/v1/responses"
_OPENAI_TAG = "scipro_agent"
_OPENAI_ENDED = ("completed", "failed", "expired", "cancelled")
_ANTHROPIC_PATH = "/v1/messages/batches"
# How far this machine's clock may be ahead of the provider's.
_CLOCK_SLACK = timedelta(minutes=10)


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
    from scipro_agent.providers.transport import Transport

    api = service_of(model).api
    if api == "chat":
        raise UsageError(
            f"--batch works with openai/ and anthropic/ models only. Run {model.spec} without it."
        )
    return (OpenAIBatches if api == "responses" else AnthropicBatches)(Transport(model))


class OpenAIBatches:
    """The requests go up as a file, and the results come down as two."""

    max_requests = 50_000
    max_bytes = 200_000_000

    def __init__(self, transport: "Transport") -> None:
        self._transport = transport

    def size(self, custom_id: str, request: Json) -> int:
        return len(_line(custom_id, request))

    def submit(self, tag: str, requests: Mapping[str, Json]) -> str:
        lines = (_line(custom_id, request) for custom_id, request in requests.items())
        batch = {
            "input_file_id": self._transport.upload("scipro-agent.jsonl", lines),
            "endpoint": _OPENAI_ENDPOINT,
            "completion_window": "24h",
            "metadata": {_OPENAI_TAG: tag},
        }
        return self._transport.create("/batches", [wire.encode(batch)])

    def find(self, tag: str, since: datetime, count: int, known: Collection[str]) -> str | None:
        with self._transport.reading():
            for batch in self._transport.pages("/batches", "after"):
                if (batch.get("metadata") or {}).get(_OPENAI_TAG) == tag and batch[
                    "id"
                ] not in known:
                    return str(batch["id"])
                # The tag is proof, so the search can afford to allow for a badly wrong clock.
                if batch["created_at"] < (since - timedelta(days=1)).timestamp():
                    break
        return None

    def poll(self, batch_id: str) -> Progress:
        with _gone_if_missing(batch_id), self._transport.reading():
            batch = self._transport.get(f"/batches/{batch_id}")
            counts = batch.get("request_counts") or {}
            total, succeeded, failed = (counts.get(n, 0) for n in ("total", "completed", "failed"))
            return Progress(batch["status"] in _OPENAI_ENDED, total, succeeded, failed)

    def results(self, batch_id: str) -> Iterator[tuple[str, Json | ProviderError]]:
        with _gone_if_missing(batch_id), self._transport.reading():
            batch = self._transport.get(f"/batches/{batch_id}")
            reported = set()
            for file_id in filter(None, map(batch.get, ("output_file_id", "error_file_id"))):
                for item in self._transport.get_lines(f"/files/{file_id}/content"):
                    reported.add(item["custom_id"])
                    yield item["custom_id"], self._result(item)
            if batch["status"] == "completed":
                return
            # The requests that were never run are named only in what we sent.
            errors = (batch.get("errors") or {}).get("data")
            said = ServerError(errors or f"the batch ended as {batch['status']}")
            for item in self._transport.get_lines(f"/files/{batch['input_file_id']}/content"):
                if item["custom_id"] not in reported:
                    yield item["custom_id"], self._transport.error(said)

    def _result(self, item: Json) -> Json | ProviderError:
        response = item.get("response") or {}
        if response.get("status_code") == 200:
            body: Json = response["body"]
            return body
        said = item.get("error") or response.get("body")
        return self._transport.error(ServerError(said, response.get("status_code")))


def _line(custom_id: str, request: Json) -> bytes:
    item = {"custom_id": custom_id, "method": "POST", "url": _OPENAI_ENDPOINT, "body": request}
    return wire.encode(item) + b"\n"


class AnthropicBatches:
    """The requests go up in one body, and the results come down as one file."""

    max_requests = 100_000
    max_bytes = 256_000_000 - len(wire.encode({"requests": []}))

    def __init__(self, transport: "Transport") -> None:
        self._transport = transport

    def size(self, custom_id: str, request: Json) -> int:
        return len(_item(custom_id, request)) + len(",")

    def submit(self, tag: str, requests: Mapping[str, Json]) -> str:
        return self._transport.create(_ANTHROPIC_PATH, _body(requests))

    def find(self, tag: str, since: datetime, count: int, known: Collection[str]) -> str | None:
        candidates = []
        with self._transport.reading():
            for batch in self._transport.pages(_ANTHROPIC_PATH, "after_id"):
                later = datetime.fromisoformat(batch["created_at"]) - since.astimezone()
                if later < -_CLOCK_SLACK:
                    break
                if batch["id"] not in known and _progress(batch).total == count:
                    candidates.append((abs(later), str(batch["id"])))
        return min(candidates)[1] if candidates else None

    def poll(self, batch_id: str) -> Progress:
        with _gone_if_missing(batch_id), self._transport.reading():
            return _progress(self._transport.get(f"{_ANTHROPIC_PATH}/{batch_id}"))

    def results(self, batch_id: str) -> Iterator[tuple[str, Json | ProviderError]]:
        # Not the batch's `results_url`, which could send the key past a gateway to another host.
        with _gone_if_missing(batch_id), self._transport.reading():
            for item in self._transport.get_lines(f"{_ANTHROPIC_PATH}/{batch_id}/results"):
                yield item["custom_id"], self._result(item["result"])

    def _result(self, result: Json) -> Json | ProviderError:
        if result["type"] == "succeeded":
            message: Json = result["message"]
            return message
        said = result.get("error") or f"the request in the batch ended as {result['type']}"
        return self._transport.error(ServerError(said))


def _body(requests: Mapping[str, Json]) -> Iterator[bytes]:
    """A request at a time: as one string, a full batch would take three times its size."""
    yield b'{"requests":['
    for number, (custom_id, request) in enumerate(requests.items()):
        yield (b"," if number else b"") + _item(custom_id, request)
    yield b"]}"


def _item(custom_id: str, request: Json) -> bytes:
    return wire.encode({"custom_id": custom_id, "params": request})


def _progress(batch: Json) -> Progress:
    counts = batch["request_counts"]
    failed = sum(counts.get(name, 0) for name in ("errored", "canceled", "expired"))
    total = counts["processing"] + counts["succeeded"] + failed
    return Progress(batch["processing_status"] == "ended", total, counts["succeeded"], failed)


@contextmanager
def _gone_if_missing(batch_id: str) -> Iterator[None]:
    """Here a 404 speaks of the batch, not of the model or the URL."""
    try:
        yield
    except ProviderError as error:
        if error.cause not in ("url", "model"):
            raise
        raise UnknownBatch(f"The provider does not know the batch {batch_id}.") from None
