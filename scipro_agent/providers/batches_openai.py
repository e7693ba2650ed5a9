"""OpenAI's Batch API: the requests go up as a file, and the results come down as two."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from scipro_agent.providers import wire
from scipro_agent.providers.batches import Progress
from scipro_agent.providers.errors import ProviderError
from scipro_agent.providers.failures import Complaint
from scipro_agent.providers.protocol import Json
from scipro_agent.providers.transport import Transport, gone_if_missing

_ENDPOINT = "/v1/responses"
_TAG = "scipro_agent"
_ENDED = ("completed", "failed", "expired", "cancelled")


class OpenAIBatches:
    max_requests = 50_000
    max_bytes = 200_000_000

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def size(self, custom_id: str, request: Json) -> int:
        return len(_line(custom_id, request))

    def submit(self, tag: str, requests: Mapping[str, Json]) -> str:
        lines = (_line(custom_id, request) for custom_id, request in requests.items())
        batch = {
            "input_file_id": self._transport.upload("scipro-agent.jsonl", lines),
            "endpoint": _ENDPOINT,
            "completion_window": "24h",
            "metadata": {_TAG: tag},
        }
        return self._transport.create("/batches", [wire.encode(batch)])

    def find(self, tag: str, since: datetime, count: int, known: Collection[str]) -> str | None:
        with self._transport.reading():
            for batch in self._transport.pages("/batches", "after"):
                if (batch.get("metadata") or {}).get(_TAG) == tag and batch["id"] not in known:
                    return str(batch["id"])
                # The tag is proof, so the search can afford to allow for a badly wrong clock.
                if batch["created_at"] < (since - timedelta(days=1)).timestamp():
                    break
        return None

    def poll(self, batch_id: str) -> Progress:
        with gone_if_missing(batch_id), self._transport.reading():
            batch = self._transport.get(f"/batches/{batch_id}")
            counts = batch.get("request_counts") or {}
            total, succeeded, failed = (counts.get(n, 0) for n in ("total", "completed", "failed"))
            return Progress(batch["status"] in _ENDED, total, succeeded, failed)

    def results(self, batch_id: str) -> Iterator[tuple[str, Json | ProviderError]]:
        with gone_if_missing(batch_id), self._transport.reading():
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
            complaint = Complaint(errors or f"the batch ended as {batch['status']}")
            for item in self._transport.get_lines(f"/files/{batch['input_file_id']}/content"):
                if item["custom_id"] not in reported:
                    yield item["custom_id"], self._transport.error(complaint)

    def _result(self, item: Json) -> Json | ProviderError:
        response = item.get("response") or {}
        if response.get("status_code") == 200:
            body: Json = response["body"]
            return body
        said = item.get("error") or response.get("body")
        return self._transport.error(Complaint(said, response.get("status_code")))


def _line(custom_id: str, request: Json) -> bytes:
    item = {"custom_id": custom_id, "method": "POST", "url": _ENDPOINT, "body": request}
    return wire.encode(item) + b"\n"
