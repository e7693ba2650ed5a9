"""Both batch APIs. A batch runs its requests through the script when it ends."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.support.loopback import messages, responses
from tests.support.loopback.script import Failure, new_id, require

_PAGE = 3


@dataclass
class Batch:
    id: str
    api: str
    requests: dict = field(repr=False)
    metadata: dict | None = None
    input_file_id: str | None = None
    created: float = field(default_factory=time.time)
    ending: str | None = None
    results: dict = field(default_factory=dict, repr=False)
    """For each custom id, the HTTP status and the body."""


class BatchService:
    def __init__(self, server):
        self._server = server
        self._files = {}
        self._lock = threading.Lock()

    def route(self, dialect, request):
        """The answer to a request under /files, /batches or /messages/batches."""
        match request.method, request.path.removeprefix("/messages").split("/")[1:]:
            case "POST", ["files"]:
                return self._upload(request.content)
            case "GET", ["files", file_id, "content"] if file_id in self._files:
                return self._files[file_id]
            case "POST", ["batches"]:
                return self._accept(dialect, json.loads(request.content))
            case "GET", ["batches"]:
                return self._page(dialect, request.query)
            case "GET", ["batches", batch_id] if batch_id in self._server.batches:
                return self._describe(self._run(dialect, self._server.batches[batch_id]))
            case "GET", ["batches", batch_id, "results"] if batch_id in self._server.batches:
                return _anthropic_results(self._server.batches[batch_id])
        raise Failure(404, "No such batch or file.")

    def _upload(self, form):
        parts = form.split(b"\r\n" + form.partition(b"\r\n")[0])
        fields = dict(part.split(b"\r\n\r\n", 1) for part in parts[:-1])
        require(b"batch" in fields.values(), "The file's purpose must be 'batch'.")
        content = next(value for head, value in fields.items() if b'.jsonl"' in head)
        return {"id": self._store(content), "object": "file", "purpose": "batch"}

    def _store(self, content):
        file_id = new_id("file")
        self._files[file_id] = content
        return file_id

    def _accept(self, dialect, body):
        if dialect is responses:
            require(body["completion_window"] == "24h", "Invalid completion_window.")
            require(all(len(v) <= 512 for v in body["metadata"].values()), "Metadata too long.")
            items = list(map(json.loads, self._files[body["input_file_id"]].splitlines()))
            require(all(item["url"] == body["endpoint"] for item in items), "Mismatched URL.")
        else:
            items = body["requests"]
        requests = {item["custom_id"]: item.get("body") or item["params"] for item in items}
        require(0 < len(requests) == len(items), "A batch needs requests with distinct ids.")
        require(all(re.fullmatch(r"[\w-]{1,64}", i, re.A) for i in requests), "Invalid custom_id.")
        require(not any(r.get("stream") for r in requests.values()), "A batch cannot stream.")
        batch = Batch(
            new_id("batch"), dialect.NAME, requests, body.get("metadata"), body.get("input_file_id")
        )
        self._server.batches[batch.id] = batch
        if self._server.on_batch and isinstance(lost := self._server.on_batch(batch.id), Failure):
            raise lost
        return self._describe(batch)

    def _page(self, dialect, query):
        batches = [b for b in self._server.batches.values() if b.api == dialect.NAME][::-1]
        after = query.get("after" if dialect is responses else "after_id")
        start = [batch.id for batch in batches].index(after) + 1 if after else 0
        page = batches[start : start + _PAGE]
        return {"data": list(map(self._describe, page)), "has_more": start + _PAGE < len(batches)}

    def _run(self, dialect, batch):
        with self._lock:
            if batch.ending is None and not self._server.hold_batches:
                ending = self._server.batch_ending
                for custom_id, body in reversed(batch.requests.items()):
                    if ending == "completed":
                        batch.results[custom_id] = self._server.answer_in_batch(dialect, body)
                batch.ending = ending
        return batch

    def _describe(self, batch):
        return _anthropic_batch(batch) if batch.api == messages.NAME else self._openai_batch(batch)

    def _openai_batch(self, batch):
        good, bad = [], []
        for custom_id, (status, body) in list(batch.results.items()):
            item = {"custom_id": custom_id, "response": {"status_code": status, "body": body}}
            (good if status == 200 else bad).append(item | {"error": None})
        if batch.ending == "expired":
            error = {"code": "batch_expired", "message": "The completion window expired."}
            bad = [{"custom_id": i, "response": None, "error": error} for i in batch.requests]
        failure = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
        total = 0 if batch.ending == "failed" else len(batch.requests)
        return {
            "id": batch.id,
            "object": "batch",
            "status": batch.ending or "in_progress",
            "created_at": int(batch.created),
            "metadata": batch.metadata,
            "input_file_id": batch.input_file_id,
            "output_file_id": self._store(_lines(good)) if good else None,
            "error_file_id": self._store(_lines(bad)) if bad else None,
            "errors": {"data": [failure]} if batch.ending == "failed" else None,
            "request_counts": {"total": total, "completed": len(good), "failed": len(bad)},
        }


def _anthropic_result(batch, custom_id):
    if batch.ending == "completed":
        status, body = batch.results[custom_id]
        if status == 200:
            return {"type": "succeeded", "message": body}
        return {"type": "errored", "error": body}
    if batch.ending == "failed":
        return {"type": "errored", "error": messages.error(Failure(500))[1]}
    return {"type": {None: "processing", "cancelled": "canceled"}.get(batch.ending, batch.ending)}


def _anthropic_batch(batch):
    kinds = [_anthropic_result(batch, custom_id)["type"] for custom_id in batch.requests]
    names = ("processing", "succeeded", "errored", "canceled", "expired")
    return {
        "id": batch.id,
        "type": "message_batch",
        "processing_status": "ended" if batch.ending else "in_progress",
        "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
        "request_counts": {name: kinds.count(name) for name in names},
    }


def _anthropic_results(batch):
    require(batch.ending, "The batch has not ended.")
    ids = reversed(batch.requests)
    return _lines({"custom_id": i, "result": _anthropic_result(batch, i)} for i in ids)


def _lines(items):
    return "".join(json.dumps(item) + "\n" for item in items).encode()
