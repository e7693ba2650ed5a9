"""One endpoint, reached through its official SDK. Nothing leaves here with a key in it.

Requests go through the SDKs' `get` and `post`, not their typed methods. Those build a pydantic
model for every streamed token, only for us to turn it back into JSON, and they cannot read a server
that answers a streaming request with one plain body.
"""

import codecs
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import httpx2

from scipro_agent.errors import UsageError
from scipro_agent.providers import wire
from scipro_agent.providers.clients import sdk_and_client
from scipro_agent.providers.errors import ProviderError, Transient, UnknownBatch, Unreachable
from scipro_agent.providers.failures import Complaint, retry_after
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.scrubbing import Secrets
from scipro_agent.providers.services import key_of, key_variable_of, public_url, url_of

# A reasoning model, or a local one reading a long prompt, can be silent for many minutes.
TIMEOUT = httpx2.Timeout(1800, connect=15)
_GATEWAY_TIMEOUTS = (504, 524)
_LONGEST_MESSAGE = 400


class Transport:
    """Each method makes one try, and raises a ProviderError if it fails."""

    def __init__(self, model: Model, timeout: httpx2.Timeout = TIMEOUT) -> None:
        self._model = model
        self._key = key_of(model)
        self._secrets = Secrets(self._key, url_of(model))
        try:
            self._sdk, self._client = sdk_and_client(model, self._key, timeout)
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            raise UsageError(
                f"Cannot set up a client for {model.spec} ({type(error).__name__}). Check the base "
                "URL, and the variables for a proxy and for certificates, such as ALL_PROXY."
            ) from None

    def get(self, path: str, **query: str | int) -> Any:
        with self._response(self._client.get, path, options={"params": query}) as response:
            return self._secrets.scrub_reply(wire.decode(response.read()))

    def get_lines(self, path: str) -> Iterator[Any]:
        """The records of a JSON Lines file, as they arrive."""
        with self._response(self._client.get, path) as response:
            for line in filter(bytes.strip, wire.lines(response.iter_bytes())):
                yield self._secrets.scrub_reply(wire.decode(line))

    def post(self, path: str, body: Json, assemble: Callable[[Iterator[Any]], Json]) -> Json:
        """The reply: a plain body as it is, or what `assemble` makes of a stream's events."""
        content = wire.encode(body)
        with self._response(self._client.post, path, paid=True, content=content) as response:
            raw = _read_reply(wire.lines(response.iter_bytes()), assemble)
            if not isinstance(raw, dict) or (raw.get("error") and "status" not in raw):
                raise Complaint(raw)
            return self._secrets.scrub_reply(raw)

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
            return str(wire.decode(response.read())["id"])

    def upload(self, name: str, lines: Iterable[bytes]) -> str:
        """Upload the input of an OpenAI batch, and return the file's id."""
        file = (name, _joined(lines))
        with self.reading():
            return str(self._client.files.create(file=file, purpose="batch").id)

    def error(self, complaint: Complaint, *, billed: bool = False) -> ProviderError:
        said = " ".join(self._secrets.scrub_message(complaint.message).split())
        if len(said) > _LONGEST_MESSAGE:
            said = said[:_LONGEST_MESSAGE] + "…"
        status = f" (HTTP {complaint.status})" if complaint.status else ""
        message = f"{self._model.spec}: {said.rstrip('.')}{status}. {self._remedy(complaint)}"
        return complaint.as_error(message.strip(), billed=billed)

    def _remedy(self, complaint: Complaint) -> str:
        variable = key_variable_of(self._model)
        return {
            "key": f"Check {variable}." if self._key else f"Set {variable}.",
            "quota": "Add credit or raise the limit, then run the same command again.",
            "model": "Check the model's name.",
            "url": f"Check the model's name, and that {public_url(self._model)} is the API's URL.",
            "setting": "Check --effort, --max-tokens and --extra.",
        }.get(complaint.cause, "")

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
            complaint = _complaint(error.response)
            billed = paid and complaint.status in _GATEWAY_TIMEOUTS
            raise self.error(complaint, billed=billed) from None
        except Complaint as complaint:
            complaint.headers = headers
            billed = paid and complaint.cause in ("server", "rate", "request")
            raise self.error(complaint, billed=billed) from None
        except (self._sdk.APIConnectionError, httpx2.RequestError) as error:
            cause = error if isinstance(error, httpx2.RequestError) else error.__cause__
            raise self._broken(cause or error, paid, headers) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._broken(error, paid, headers) from None

    def _broken(self, cause: BaseException, paid: bool, headers: Mapping[str, str]) -> Transient:
        spec, url = self._model.spec, public_url(self._model)
        why = self._secrets.scrub_message(str(cause))[:_LONGEST_MESSAGE] or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            return Unreachable(f"{spec}: cannot connect to {url} ({why}).")
        if isinstance(cause, httpx2.TimeoutException):
            return Unreachable(f"{spec}: {url} did not answer in time.", billed=paid)
        error = Transient(f"{spec}: the reply from {url} is broken ({why}).", billed=paid)
        error.retry_after = retry_after(headers)
        return error


@contextmanager
def gone_if_missing(batch_id: str) -> Iterator[None]:
    """Here a 404 speaks of the batch, not of the model or the URL."""
    try:
        yield
    except ProviderError as error:
        if error.cause not in ("url", "model"):
            raise
        raise UnknownBatch(f"The provider does not know the batch {batch_id}.") from None


def _joined(parts: Iterable[bytes]) -> bytes:
    """Without holding a batch's 200 MB twice, as `bytes.join` would."""
    buffer = io.BytesIO()
    buffer.writelines(parts)
    return buffer.getvalue()


def _read_reply(lines: Iterator[bytes], assemble: Callable[[Iterator[Any]], Json]) -> Any:
    """Content types are not to be trusted, so the first line says what kind of body this is."""
    first = next(filter(bytes.strip, lines), b"").removeprefix(codecs.BOM_UTF8).lstrip()
    lines = itertools.chain([first], lines)
    if first.startswith((b"{", b"[")):
        return wire.decode(b"\n".join(lines))
    if first.startswith(b"<"):
        raise Complaint("the server sent a web page, not a reply. Check its URL")
    events = wire.events(lines)
    raw = assemble(events)
    # Hanging up early looks like a cancellation. Whatever happens now, the reply is whole.
    with suppress(httpx2.RequestError, ValueError):
        for _ in events:
            pass
    return raw


def _complaint(response: httpx2.Response) -> Complaint:
    try:
        body = wire.decode(response.content)
    except ValueError:
        body = response.text.strip() or response.reason_phrase
    return Complaint(body, response.status_code, response.headers)
