"""Anthropic's Message Batches API."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from scipro_agent.providers import wire
from scipro_agent.providers.batches import Progress
from scipro_agent.providers.errors import ProviderError
from scipro_agent.providers.failures import Complaint
from scipro_agent.providers.protocol import Json
from scipro_agent.providers.transport import Transport, gone_if_missing

_PATH = "/v1/messages/batches"
# How far this machine's clock may be ahead of the provider's.
_CLOCK_SLACK = timedelta(minutes=10)


class AnthropicBatches:
    max_requests = 100_000
    max_bytes = 256_000_000 - len(wire.encode({"requests": []}))

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def size(self, custom_id: str, request: Json) -> int:
        return len(_item(custom_id, request)) + len(",")

    def submit(self, tag: str, requests: Mapping[str, Json]) -> str:
        return self._transport.create(_PATH, _body(requests))

    def find(self, tag: str, since: datetime, count: int, known: Collection[str]) -> str | None:
        candidates = []
        with self._transport.reading():
            for batch in self._transport.pages(_PATH, "after_id"):
                later = datetime.fromisoformat(batch["created_at"]) - since.astimezone()
                if later < -_CLOCK_SLACK:
                    break
                if batch["id"] not in known and _progress(batch).total == count:
                    candidates.append((abs(later), str(batch["id"])))
        return min(candidates)[1] if candidates else None

    def poll(self, batch_id: str) -> Progress:
        with gone_if_missing(batch_id), self._transport.reading():
            return _progress(self._transport.get(f"{_PATH}/{batch_id}"))

    def results(self, batch_id: str) -> Iterator[tuple[str, Json | ProviderError]]:
        # Not the batch's `results_url`, which could send the key past a gateway to another host.
        with gone_if_missing(batch_id), self._transport.reading():
            for item in self._transport.get_lines(f"{_PATH}/{batch_id}/results"):
                yield item["custom_id"], self._result(item["result"])

    def _result(self, result: Json) -> Json | ProviderError:
        if result["type"] == "succeeded":
            message: Json = result["message"]
            return message
        said = result.get("error") or f"the request in the batch ended as {result['type']}"
        return self._transport.error(Complaint(said))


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
