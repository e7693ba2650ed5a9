"""Keeping credentials out of whatever a server sends back."""

import base64
import re
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlsplit

T = TypeVar("T")

_MARK = "[key]"
_CREDENTIAL_NAME = re.compile("key|token|secret|sig|pass|auth|code", re.IGNORECASE)


class Secrets:
    """A key, and the credentials in a base URL, in each form in which they are sent."""

    def __init__(self, key: str | None, url: str) -> None:
        parts = urlsplit(url)
        found = [key or "", unquote(parts.password or parts.username or "")]
        found += [value for name, value in parse_qsl(parts.query) if _CREDENTIAL_NAME.search(name)]
        if parts.username or parts.password:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            found.append(base64.b64encode(login.encode()).decode())
        forms = {form for secret in found for form in (secret, quote(secret, safe=""))}
        self._in_messages = sorted((s for s in forms if len(s) >= 4), key=len, reverse=True)
        # Local servers are given keys like "none" or "12345678". Those are no secrets, and
        # striking them from a reply could change its code or its answer.
        self._in_replies = [s for s in self._in_messages if len(s) >= 8 and not s.isdigit()]

    def scrub_message(self, text: str) -> str:
        scrubbed: str = _scrub(text, self._in_messages)
        return scrubbed

    def scrub_reply(self, value: T) -> T:
        return _scrub(value, self._in_replies) if self._in_replies else value


def _scrub(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, _MARK)
    elif isinstance(value, list):
        return [_scrub(item, secrets) for item in value]
    elif isinstance(value, dict):
        return {_scrub(name, secrets): _scrub(item, secrets) for name, item in value.items()}
    return value
