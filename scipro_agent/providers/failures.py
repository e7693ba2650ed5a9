"""Reading a server's complaint, in any provider's dialect, and deciding what to do about it."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

from scipro_agent.providers.errors import (
    Cause,
    ContextOverflow,
    Fatal,
    ProviderError,
    RateLimited,
    Transient,
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Not "exceeded your current quota": Gemini says that of a limit which lifts within the minute.
_QUOTA = _any_of(
    "insufficient[_ ](quota|balance|credits)",
    "credit.balance",
    "billing_(error|hard_limit|not_active)",
    r"(spend|usage)_limit_(exceeded|reached)",
    "API usage limits",
    "quotaId[^,]*PerDay",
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
_HOPELESS = _any_of("request too large", "image input is not supported", "input was flagged")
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
_ERRORS: dict[Cause, type[ProviderError]] = {
    **dict.fromkeys(("key", "quota", "model", "url", "setting"), Fatal),
    "overflow": ContextOverflow,
    "rate": RateLimited,
    "server": Transient,
    "request": ProviderError,
}


@dataclass
class Complaint(Exception):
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
        text, status = json.dumps(self.body), self.status or self._implied_status()
        if status == 402 or _QUOTA.search(text):
            return "quota"
        if status == 500 and _CROWDED.search(text):
            return "rate"
        if status != 429 and _OVERFLOW.search(text):
            return "overflow"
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
