"""A provider's failures, sorted by what to do about them, and how a server's words are sorted."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.protocol import Usage

Cause = Literal[
    "key", "quota", "model", "url", "setting", "tools", "images",
    "overflow", "rate", "call", "server", "request",
]  # fmt: skip
WITHOUT_IMAGES = "Run it without --mode image and --images."


class ProviderError(InfrastructureError):
    """The request failed and would fail again: this attempt ends, the run goes on.

    No message holds a key. `billed` says whether the provider may have charged for it, and `usage`
    how much, if known.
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


class TimedOut(Unreachable):
    """The server stayed silent, perhaps because our other requests stand in its queue."""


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


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Not "exceeded your current quota": Gemini says that of a limit which lifts within the minute.
_QUOTA = _any_of(
    "insufficient[_ ](quota|balance|credits)",
    "credit.balance",
    "billing_(error|hard_limit|not_active)",
    r"(spend|usage)_limit_(exceeded|reached)",
    "API usage limits",
    "key limit exceeded",
    "quotaId[^,]*PerDay",
)
# OpenRouter sets credit aside for each request in flight, and frees it when that ends.
_CREDIT_IN_USE = _any_of("in.flight.budget")
_UNPARSED_CALL = _any_of(
    "(error|failed) (to )?pars(e|ing) (the )?tool.call",
    "failed to parse input at pos",
    "tool_use_failed",
)
_NO_TOOLS = _any_of(
    "enable-auto-tool-choice",
    "tool-call-parser",
    "requires --jinja",
    "(not|no endpoints found that) support (tool|function.call)",
    "(tools|tool.use|(tool|function).calling) (is|are) not (supported|enabled)",
)
_NO_IMAGES = _any_of(
    "(not|no endpoints found that) (support|accept) (image|vision|multi.?modal)",
    "(images?|vision|image_url)( inputs?)? (is|are) (not|only) supported",
    "not a (multi.?modal|vision) model",
    "unknown variant .image_url",
    r"at most \d+ image",
    "required for image input",
    "tool call should be .input text",
)
_KEY = _any_of(
    "invalid.(x-)?api.key", "API.key.(not.valid|invalid|expired)", "pass a valid API key"
)
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size",
    "request_too_large",
    r"exceeds? (the )?(available |model's )?(maximum )?context",
    "maximum (context|prompt|model) length",
    "(longer|greater|larger) than the (model's )?context",
    "context (length|window|size) (has been |is )?exceeded",
    "input tokens exceed",
    "(prompt|input) is too long",
    r"input token count.{0,20} exceeds",
    "range of input length",
)
# llama.cpp fails every request in flight when together they fill its one cache.
_CROWDED = _any_of("Context size has been exceeded")
_MODEL = _any_of(
    "model_not_found",
    r"(?<!/)\bmodels?\b\W[^,;]{0,120}(not found|does not exist)",
    "model not (found|exist)",
    "not a valid model",
    "(unknown|invalid) model",
    '"model: ',
)
_SETTING = _any_of(
    "un(supported|known|recognized)[_ ](parameter|value|request argument)",
    "extra inputs are not permitted",
    "maximum allowed number of output tokens",
    r"(effort|thinking)[^,;]{0,80}not supported",
    "does not support [^,;]{0,20}(effort|thinking)",
)
# These come with a status that invites another try, which would fail in the same way.
_HOPELESS = _any_of("request too large", "input was flagged")
# An error inside a stream or a batch has a name and no status.
_STATUS_OF_NAME = {
    "authentication": 401,
    "permission": 403,
    "rate_limit": 429,
    "token_limit_exceeded": 429,
    "overloaded": 529,
    "invalid": 400,
    "policy": 400,
}
_MOST_SEARCHED = 20_000
_ERRORS: dict[Cause, type[ProviderError]] = {
    **dict.fromkeys(("key", "quota", "model", "url", "setting", "tools", "images"), Fatal),
    "overflow": ContextOverflow,
    "rate": RateLimited,
    "call": Transient,
    "server": Transient,
    "request": ProviderError,
}


@dataclass
class ServerError(Exception):
    """What a server said, unscrubbed. The transport turns it into a ProviderError."""

    body: Any
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def details(self) -> Mapping[str, Any]:
        """The innermost error object. Gemini wraps it in a list, and batches in a second error."""
        inner = self.body[0] if isinstance(self.body, list) and self.body else self.body
        while isinstance(inner, dict) and inner.get("error"):
            inner = inner["error"]
        return inner if isinstance(inner, dict) else {"message": inner}

    @property
    def message(self) -> str:
        details = self.details
        text = str(details.get("message") or details.get("detail") or self.body or "no reason")
        if isinstance(upstream := details.get("metadata"), dict) and upstream.get("raw"):
            text += f": {upstream['raw']}"
        return text

    @property
    def cause(self) -> Cause:
        text = json.dumps(self.body)[:_MOST_SEARCHED]
        status = self.status or self._implied_status()
        # First, since it quotes the model, whose words could pass for any other cause.
        if _UNPARSED_CALL.search(text):
            return "call"
        if _CREDIT_IN_USE.search(text):
            return "rate"
        if status == 402 or _QUOTA.search(text):
            return "quota"
        if status == 500 and _CROWDED.search(text):
            return "rate"
        if status != 429 and _OVERFLOW.search(text):
            return "overflow"
        if _NO_TOOLS.search(text):
            return "tools"
        if _NO_IMAGES.search(text):
            return "images"
        if _HOPELESS.search(text):
            return "request"
        if status in (429, 529):
            return "rate"
        if status in (401, 403) or _KEY.search(text):
            return "key"
        if status < 500 and _MODEL.search(text):
            return "model"
        if status < 400 or status in (404, 405, 501):
            return "url"
        if status < 500 and _SETTING.search(text):
            return "setting"
        should_retry = self.headers.get("x-should-retry")
        passing = status >= 500 or status in (408, 409) or should_retry == "true"
        return "server" if passing and should_retry != "false" else "request"

    def as_error(self, message: str, *, billed: bool) -> ProviderError:
        error = _ERRORS[self.cause](message, billed=billed)
        error.cause = self.cause
        if isinstance(error, Transient):
            error.retry_after = retry_after(self.headers)
            in_body = re.search(r'"retryDelay": "(\d+(\.\d+)?)s"', json.dumps(self.body))
            if error.retry_after is None and in_body:
                error.retry_after = float(in_body[1])
        return error

    def _implied_status(self) -> int:
        code = str(self.details.get("code"))
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
        names = f"{code} {self.details.get('type')}"
        return next((status for name, status in _STATUS_OF_NAME.items() if name in names), 500)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asked us to wait, given as milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        date = parsedate_to_datetime(headers.get("retry-after", ""))
    except (ValueError, OverflowError):
        return None
    return max(0.0, date.timestamp() - time.time())
