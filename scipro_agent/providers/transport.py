"""One endpoint, reached through its official SDK. Nothing leaves here with a key in it.

Requests go through the SDKs' `get` and `post`, not their typed methods. Those build a pydantic
model for every streamed token, only for us to turn it back into JSON, and they cannot read a server
that answers a streaming request with one plain body.
"""

import codecs
import functools
import io
import ipaddress
import itertools
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from scipro_agent.errors import UsageError
from scipro_agent.providers import wire
from scipro_agent.providers.errors import (
    WITHOUT_IMAGES,
    ProviderError,
    ServerError,
    TimedOut,
    Transient,
    Unreachable,
    retry_after,
)
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.services import (
    Secrets,
    key_of,
    key_variable_of,
    public_url,
    service_of,
    url_of,
)

TIMEOUT_VARIABLE = "SCIPRO_REPLY_TIMEOUT"
# A reasoning model, or a local one reading a long prompt, can be silent for many minutes.
LONGEST_SILENCE = 1800.0
TIMEOUTS_IN_A_REPLY = 8
# A stream spends about 300 bytes on each token.
MOST_REPLY_BYTES = 150_000_000
_MOST_ERROR_BYTES = 1_000_000
_CONNECT_TIMEOUT = 15.0
_GATEWAY_TIMEOUTS = (504, 524)
_LONGEST_MESSAGE = 400
_NO_KEY = "no-key"
_NEUTRAL_HEADERS = {
    *("accept", "accept-encoding", "authorization", "connection"),
    *("content-length", "content-type", "host", "user-agent"),
}
# Loading the certificates takes as long as ten requests.
_tls_context = functools.cache(httpx2.create_ssl_context)


class Transport:
    """Each method makes one try, and raises a ProviderError if it fails."""

    def __init__(self, model: Model, timeout: float | None = None) -> None:
        """`timeout` is how many seconds the server may be silent."""
        self._model = model
        self._key = key_of(model)
        self._secrets = Secrets(self._key, url_of(model))
        self._timeout = timeout or _reply_timeout()
        try:
            self._sdk, self._client = _sdk_and_client(model, self._key, self._timeout)
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            raise UsageError(
                f"Cannot set up a client for {model.spec} ({type(error).__name__}). Check the base "
                "URL, and the variables for a proxy and for certificates, such as ALL_PROXY."
            ) from None

    def get(self, path: str, **query: str | int) -> Any:
        with self._response(self._client.get, path, options={"params": query}) as response:
            return self._secrets.scrub_reply(self._json(response))

    def get_lines(self, path: str) -> Iterator[Any]:
        """The records of a JSON Lines file, as they arrive."""
        with self._response(self._client.get, path) as response:
            for line in filter(bytes.strip, wire.lines(response.iter_bytes())):
                yield self._secrets.scrub_reply(wire.decode(line))

    def post(self, path: str, body: Json, assemble: Callable[[Iterator[Any]], Json]) -> Json:
        """The reply: a plain body as it is, or what `assemble` makes of a stream's events."""
        content = wire.encode(body)
        with self._response(self._client.post, path, paid=True, content=content) as response:
            raw = _Body(response, self._timeout).reply(assemble)
            if not isinstance(raw, dict) or (raw.get("error") and "status" not in raw):
                raise ServerError(raw)
            return self._secrets.scrub_reply(raw)

    def query(self, path: str, body: Json) -> Any:
        """The answer to a POST that costs nothing. Its path starts above the base URL's `/v1`."""
        url = str(self._client.base_url).rstrip("/").removesuffix("/v1") + path
        with self._response(self._client.post, url, content=wire.encode(body)) as response:
            return self._secrets.scrub_reply(self._json(response))

    def pages(self, path: str, cursor: str) -> Iterator[Json]:
        """The entries of a list, newest first, a page at a time."""
        page = self.get(path, limit=100)
        yield from page["data"]
        while page.get("has_more"):
            page = self.get(path, limit=100, **{cursor: page["data"][-1]["id"]})
            yield from page["data"]

    def create(self, path: str, body: Iterable[bytes]) -> str:
        """The id of what the server made."""
        with self._response(self._client.post, path, content=_joined(body)) as response:
            return str(self._json(response)["id"])

    def upload(self, name: str, lines: Iterable[bytes]) -> str:
        """Upload the input of an OpenAI batch, and return the file's id."""
        file = (name, _joined(lines))
        with self.reading():
            return str(self._client.files.create(file=file, purpose="batch").id)

    def error(self, said: ServerError, *, billed: bool = False) -> ProviderError:
        words = " ".join(self._secrets.scrub_message(said.message).split())
        if len(words) > _LONGEST_MESSAGE:
            words = words[:_LONGEST_MESSAGE] + "…"
        status = f" (HTTP {said.status})" if said.status else ""
        message = f"{self._model.spec}: {words.rstrip('.')}{status}. {self._remedy(said)}".strip()
        # An API answers in JSON. Anything else may be a proxy's own page.
        if said.status and isinstance(said.body, str):
            message += _proxy_note(self._model)
        return said.as_error(message, billed=billed)

    def _remedy(self, said: ServerError) -> str:
        variable = key_variable_of(self._model)
        return {
            "key": f"Check {variable}." if self._key else f"Set {variable}.",
            "quota": "Add credit or raise the limit, then run the same command again.",
            "model": "Check the model's name.",
            "url": f"Check the model's name, and that {public_url(self._model)} is the API's URL.",
            "setting": "Check --effort, --max-tokens and --extra.",
            "tools": (
                "Sandbox mode needs a model and a server that take tools. Start vLLM with "
                "--enable-auto-tool-choice and --tool-call-parser, or llama.cpp with --jinja."
            ),
            "images": f"This model or its server does not take these images. {WITHOUT_IMAGES}",
            "call": "The server could not parse the model's tool call. Check its tool parser.",
        }.get(said.cause, "")

    def _json(self, response: httpx2.Response) -> Any:
        return wire.decode(_joined(_Body(response, self._timeout).chunks()))

    @contextmanager
    def _response(
        self, method: Callable[..., httpx2.Response], path: str, *, paid: bool = False, **given: Any
    ) -> Iterator[httpx2.Response]:
        with self.reading(paid=paid):
            response = method(path, cast_to=httpx2.Response, stream=True, **given)
        with closing(response), self.reading(paid=paid, headers=response.headers):
            yield response

    @contextmanager
    def reading(self, *, paid: bool = False, headers: Mapping[str, str] = {}) -> Iterator[None]:
        """Turn a failed request, or an answer of the wrong shape, into a ProviderError.

        The SDK's exception is never chained to ours, since it may quote the key.
        """
        try:
            yield
        except self._sdk.APIStatusError as error:
            said = _server_error(error.response)
            billed = paid and (said.status in _GATEWAY_TIMEOUTS or said.cause == "call")
            raise self.error(said, billed=billed) from None
        except ServerError as said:
            said.headers = headers
            billed = paid and said.cause in ("server", "call", "rate", "request")
            raise self.error(said, billed=billed) from None
        except _Endless as endless:
            raise ProviderError(f"{self._model.spec}: {endless}", billed=paid) from None
        except (self._sdk.APIConnectionError, httpx2.RequestError) as error:
            cause = error if isinstance(error, httpx2.RequestError) else error.__cause__
            raise self._broken(cause or error, paid, headers) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise self._broken(error, paid, headers) from None

    def _broken(self, cause: BaseException, paid: bool, headers: Mapping[str, str]) -> Transient:
        spec, url, proxy = self._model.spec, public_url(self._model), _proxy_note(self._model)
        why = self._secrets.scrub_message(str(cause))[:_LONGEST_MESSAGE] or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            return Unreachable(f"{spec}: cannot connect to {url} ({why}).{proxy}")
        if isinstance(cause, httpx2.TimeoutException):
            remedy = f" For a slow server, raise {TIMEOUT_VARIABLE}." if paid else ""
            message = f"{spec}: {url} did not answer in time ({self._timeout:g} s).{remedy}{proxy}"
            return TimedOut(message, billed=paid)
        error = Transient(f"{spec}: the reply from {url} is broken ({why}).{proxy}", billed=paid)
        error.retry_after = retry_after(headers)
        return error


class _Endless(Exception):
    """A reply passed the limit on its bytes or its time. Another try would be as dear."""


class _Body:
    """A response's body, read within the limits. The socket's timeout sees only total silence."""

    def __init__(self, response: httpx2.Response, timeout: float) -> None:
        self._response, self._timeout = response, timeout
        self._started = self._last_event = time.monotonic()

    def chunks(self) -> Iterator[bytes]:
        size, longest = 0, TIMEOUTS_IN_A_REPLY * self._timeout
        for chunk in self._response.iter_bytes():
            if (size := size + len(chunk)) > MOST_REPLY_BYTES:
                raise _Endless(
                    f"the reply passed the limit of {MOST_REPLY_BYTES / 1e6:g} MB without ending. "
                    "Check the server, or set --max-tokens."
                )
            yield chunk
            if time.monotonic() - self._last_event > self._timeout:
                raise httpx2.ReadTimeout("it sent only keep-alives")
            if time.monotonic() - self._started > longest:
                raise _Endless(
                    f"the reply passed the limit of {longest:g} s without ending. Check the "
                    f"server, set --max-tokens, or raise {TIMEOUT_VARIABLE}."
                )

    def reply(self, assemble: Callable[[Iterator[Any]], Json]) -> Any:
        """Content types are not to be trusted, so the first line says what kind of body this is."""
        lines = wire.lines(self.chunks())
        first = next(filter(bytes.strip, lines), b"").removeprefix(codecs.BOM_UTF8).lstrip()
        lines = itertools.chain([first], lines)
        if first.startswith((b"{", b"[")):
            return wire.decode(_joined(line + b"\n" for line in lines))
        if first.startswith(b"<"):
            raise ServerError("the server sent a web page, not a reply. Check its URL")
        events = self._events(lines)
        raw = assemble(events)
        # Hanging up early looks like a cancellation. Whatever happens now, the reply is whole.
        self._timeout = min(self._timeout, 1.0)
        with suppress(httpx2.RequestError, ValueError, AttributeError, _Endless):
            for _ in itertools.islice(events, 10):
                pass
        return raw

    def _events(self, lines: Iterator[bytes]) -> Iterator[Any]:
        for event in wire.events(lines):
            if event.get("type") not in ("ping", "keepalive"):
                self._last_event = time.monotonic()
                yield event


class _ErrorBody(httpx2.SyncByteStream):
    """The start of an error's body. The SDKs read that to its end, however far off it is."""

    def __init__(self, stream: Any, timeout: float) -> None:
        self._stream, self._deadline = stream, time.monotonic() + timeout

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            yield chunk
            if (size := size + len(chunk)) > _MOST_ERROR_BYTES or time.monotonic() > self._deadline:
                return

    def close(self) -> None:
        self._stream.close()


def _reply_timeout() -> float:
    try:
        seconds = float(os.environ.get(TIMEOUT_VARIABLE) or LONGEST_SILENCE)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise UsageError(f"{TIMEOUT_VARIABLE} takes a number of seconds, above 0 and up to 1e6.")
    return seconds


def _sdk_and_client(model: Model, key: str | None, timeout: float) -> tuple[Any, Any]:
    """A client that gives the server its own key, and nothing of another's."""
    api, url = service_of(model).api, urlsplit(url_of(model))
    path = url.path.rstrip("/")
    sdk: Any
    if api == "messages":
        import anthropic

        sdk, client, path = anthropic, anthropic.Anthropic, path.removesuffix("/v1")
    else:
        import openai

        sdk, client = openai, openai.OpenAI  # type: ignore[assignment]
    borrowed = api == "chat"
    return sdk, client(
        api_key=key or _NO_KEY,
        base_url=f"{url.scheme}://{url.netloc}{path}",
        default_query=dict(parse_qsl(url.query)),
        default_headers={"Authorization": f"Bearer {key or _NO_KEY}"} if borrowed else None,
        timeout=httpx2.Timeout(timeout, connect=_CONNECT_TIMEOUT),
        max_retries=0,
        # A redirect would carry the prompt, and some headers, to a server that nobody named.
        http_client=sdk.DefaultHttpxClient(
            verify=_tls_context(),
            follow_redirects=False,
            # A proxy would look for this machine's server on its own machine.
            trust_env=not _is_this_machine(url.hostname or ""),
            event_hooks={
                "request": [_neutralise] if borrowed else [],
                "response": [functools.partial(_bound_error, timeout)],
            },
        ),
    )


def _neutralise(request: httpx2.Request) -> None:
    """Drop what OpenAI's SDK takes from the environment, which is meant for OpenAI alone."""
    for name in set(request.headers) - _NEUTRAL_HEADERS:
        del request.headers[name]
    if request.headers["authorization"] == f"Bearer {_NO_KEY}":
        del request.headers["authorization"]


def _bound_error(timeout: float, response: httpx2.Response) -> None:
    if not response.is_success:
        response.stream = _ErrorBody(response.stream, timeout)


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _proxy_note(model: Model) -> str:
    """A sentence that names the proxy, if the model's requests go through one."""
    url, proxies = urlsplit(url_of(model)), getproxies()
    host, proxy = url.hostname or "", proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_this_machine(host) or proxy_bypass(host):
        return ""
    address = proxy.rpartition("@")[2].rpartition("://")[2].rstrip("/")
    return f" The request went to the proxy {address}. To go direct, add {host} to NO_PROXY."


def _joined(parts: Iterable[bytes]) -> bytes:
    """Without holding a batch's 200 MB twice, as `bytes.join` would."""
    buffer = io.BytesIO()
    buffer.writelines(parts)
    return buffer.getvalue()


def _server_error(response: httpx2.Response) -> ServerError:
    try:
        body = wire.decode(response.content)
    except (ValueError, RecursionError):
        body = response.text.strip() or response.reason_phrase
    return ServerError(body, response.status_code, response.headers)
