"""HTTP, keys and routing. See the package's docstring for how to use it."""

import json
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from pydantic_core import from_json

from scipro_agent.providers.protocol import Model
from tests.support.loopback import chat, messages, responses
from tests.support.loopback.batches import BatchService
from tests.support.loopback.script import OVERFLOW, Failure, Rejected, Step

PREFIXES = ("openai", "anthropic", "compatible")
KEYS = {
    f"{name}_API_KEY": f"sk-loopback-{name.lower()}-0123456789"
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "DEEPSEEK", "OPENROUTER", "SCIPRO")
}
_DIALECTS = {"/responses": responses, "/messages": messages, "/chat/completions": chat}


@dataclass
class Received:
    method: str
    path: str
    """Without the leading /v1."""
    query: dict
    headers: dict
    """With names in lower case."""
    content: bytes = field(repr=False)


@dataclass
class Loopback:
    script: object = "Answer: 1"
    models: list | None = None
    window: int | None = None
    record: dict = field(default_factory=dict)
    vision: bool = True
    keys: list | None = None
    log: bool = True
    hold_batches: bool = False
    batch_ending: str = "completed"
    intercept: object = None
    on_batch: object = None

    def __post_init__(self):
        self.requests, self.traffic, self.rejected, self.batches = [], [], [], {}
        self.count = self.most_at_once = self._at_once = 0
        self.faults = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._desk = BatchService(self)
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.loopback = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        root = self.url.removesuffix("/v1")
        self.env = KEYS | {"OPENAI_BASE_URL": self.url, "ANTHROPIC_BASE_URL": root}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self.faults:
            raise self.faults[0]

    def flags(self, prefix, name="scripted"):
        return ["--model", f"{prefix}/{name}", "--base-url", self.url]

    def model(self, prefix, name="scripted", **settings):
        return Model(f"{prefix}/{name}", self.url, **settings)

    def serve(self, request, handler):
        if self.log:
            self.traffic.append(request)
        claude = "anthropic-version" in request.headers
        dialect = _DIALECTS.get(request.path, messages if claude else responses)
        try:
            if self.intercept and (failure := self.intercept(request)):
                raise failure
            self._check_key(dialect, request)
            if request.method == "POST" and request.path in _DIALECTS:
                self._complete(dialect, self._checked(from_json, request.content), handler)
            elif request.path.startswith("/models"):
                handler.send(200, self._describe(dialect, request.path.removeprefix("/models")))
            else:
                handler.send(200, self._checked(self._desk.route, dialect, request))
        except Failure as failure:
            self._closing.wait(failure.delay)
            status, body = dialect.error(failure)
            wait = failure.retry_after
            headers = {} if wait is None else {"retry-after-ms": f"{wait * 1000:g}"}
            body = body if failure.body is None else failure.body
            handler.send(status, body, headers | failure.headers)

    def answer_in_batch(self, dialect, body):
        try:
            return 200, dialect.reply(*self._play(dialect, body, batched=True))
        except Failure as failure:
            return dialect.error(failure)

    def _check_key(self, dialect, request):
        key = request.headers.get("authorization", "").removeprefix("Bearer ")
        key = key or request.headers.get("x-api-key", "")
        if self.keys is not None:
            accepted = self.keys
        elif dialect is messages:
            accepted = [KEYS["ANTHROPIC_API_KEY"]]
        elif dialect is chat or request.path.startswith("/models"):
            accepted = [*KEYS.values(), ""]
        else:
            accepted = [KEYS["OPENAI_API_KEY"]]
        if key not in accepted:
            raise Failure(401, f"Incorrect API key provided: {key}.", "invalid_api_key")

    def _describe(self, dialect, name):
        if not name:
            return {
                "data": [dialect.describe(n) | self.record for n in self.models or ["scripted"]]
            }
        self._check_model(name[1:])
        return dialect.describe(name[1:]) | self.record

    def _check_model(self, name):
        if self.models is not None and name not in self.models:
            raise Failure(404, f"The model `{name}` does not exist.", "model_not_found")

    def _checked(self, read, *arguments):
        try:
            return read(*arguments)
        except (Rejected, LookupError, TypeError, ValueError) as error:
            reason = str(error) if isinstance(error, Rejected) else f"Malformed request: {error!r}"
            self.rejected.append(reason)
            raise Failure(400, reason) from None

    def _play(self, dialect, body, batched=False):
        seen = self._checked(dialect.read, body)
        seen.batched = batched
        self._check_model(seen.model)
        if seen.images and not self.vision:
            raise Failure(400, f"{seen.model} does not support image inputs.")
        if self.window and seen.tokens > self.window:
            raise replace(OVERFLOW)
        with self._lock:
            number, self.count = self.count, self.count + 1
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            if self.log:
                self.requests.append(seen)
        try:
            step = self._step(seen, number)
            self._closing.wait(step.delay)
        finally:
            with self._lock:
                self._at_once -= 1
        if isinstance(step, Failure):
            raise replace(step, delay=0)
        return step, seen

    def _step(self, seen, number):
        step = self.script
        try:
            step = step(seen) if callable(step) else step
        except Exception as fault:
            self.faults.append(fault)
            return Failure(400, f"The script raised {fault!r}.")
        step = step[min(number, len(step) - 1)] if isinstance(step, list) else step
        return Step(step) if isinstance(step, str) else step

    def _complete(self, dialect, body, handler):
        step, seen = self._play(dialect, body)
        reply = dialect.reply(step, seen)
        if step.plain or not body.get("stream"):
            handler.send(200, reply, drop=bool(step.broken))
            return
        events = list(dialect.events(reply, body))
        if step.broken:
            events = events[: max(1, len(events) // 2 - 1)]
            events += [dialect.STREAM_ERROR] if step.broken == "error" else []
        handler.stream(events, drop=step.broken == "drop")


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        # Clients hang up, and tests kill them.
        if not isinstance(error := sys.exception(), OSError):
            self.loopback.faults.append(error)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        length = int(self.headers.get("content-length", 0))
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionAbortedError
        headers = {name.lower(): value for name, value in self.headers.items()}
        path = unquote(path).removeprefix("/v1")
        request = Received(self.command, path, dict(parse_qsl(query)), headers, content)
        self.server.loopback.serve(request, self)

    def do_POST(self):
        self.do_GET()

    def send(self, status, body, headers=None, drop=False):
        if isinstance(body, Iterator):
            self._write(status, {"connection": "close"} | (headers or {}), b"", drop=True)
            self.wfile.writelines(body)
            return
        content = body if isinstance(body, bytes) else _json(body)
        framing = {"content-type": "application/json", "content-length": len(content)}
        self._write(status, framing | (headers or {}), content[:-9] if drop else content, drop)

    def stream(self, events, drop):
        content = b"".join(map(_event, events))
        chunks = b"%x\r\n%s\r\n" % (len(content), content) + (b"" if drop else b"0\r\n\r\n")
        framing = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._write(200, framing, chunks, drop)

    def _write(self, status, headers, content, drop):
        # A broken reply is tried again at once, so that no test waits for a back-off.
        headers = {"retry-after-ms": 1} | headers if status == 200 else headers
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status} Status\r\n{head}\r\n".encode() + content)
        self.close_connection |= drop

    def log_message(self, *arguments):
        pass


def _json(value):
    """As real servers write it: U+2028 and its like unescaped, a lone surrogate escaped."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return name.encode() + b"data: " + _json(event) + b"\n\n"
