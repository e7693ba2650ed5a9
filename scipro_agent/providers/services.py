"""Which API each prefix speaks, where, and with which key; and keeping that key out of sight."""

import base64
import os
import re
from dataclasses import dataclass
from typing import Any, Literal, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from scipro_agent.errors import UsageError
from scipro_agent.providers.protocol import Model

Api = Literal["responses", "messages", "chat"]
T = TypeVar("T")

_MARK = "[key]"
_CREDENTIAL_NAME = re.compile("key|token|secret|sig|pass|auth|code", re.IGNORECASE)


@dataclass(frozen=True)
class Service:
    api: Api
    url: str | None
    key_variable: str
    priced_as: str | None = None
    """The provider's id in genai-prices."""
    needs_key: bool = True
    url_variable: str | None = None
    is_maker: bool = False
    """Whether it makes the models that it serves."""


SERVICES = {
    "openai": Service(
        "responses",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "openai",
        url_variable="OPENAI_BASE_URL",
        is_maker=True,
    ),
    "anthropic": Service(
        "messages",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "anthropic",
        url_variable="ANTHROPIC_BASE_URL",
        is_maker=True,
    ),
    "gemini": Service(
        "chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "google",
        is_maker=True,
    ),
    "deepseek": Service(
        "chat", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek", is_maker=True
    ),
    "openrouter": Service(
        "chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"
    ),
    "ollama": Service("chat", "http://localhost:11434/v1", "OLLAMA_API_KEY", needs_key=False),
    "compatible": Service("chat", None, "SCIPRO_API_KEY", needs_key=False),
}


def prefix_of(model: Model) -> str:
    return model.spec.partition("/")[0]


def name_of(model: Model) -> str:
    """The name that the server knows, which may hold slashes of its own."""
    return model.spec.partition("/")[2]


def service_of(model: Model) -> Service:
    """Another harness may name a provider that is not ours. Nothing is then assumed of it."""
    return SERVICES.get(prefix_of(model), SERVICES["compatible"])


def url_of(model: Model) -> str:
    """Where requests go. It may hold a password: show `public_url` instead."""
    service = service_of(model)
    if model.base_url is not None:
        return _checked(model.base_url, "--base-url")
    if service.url_variable and (url := os.environ.get(service.url_variable)):
        return _checked(url, service.url_variable)
    if service.url is None:
        raise UsageError(f"{model.spec} needs --base-url, such as http://localhost:8000/v1.")
    return service.url


def public_url(model: Model) -> str:
    """The base URL without its user, password, query or key, any of which may be a credential."""
    parts = urlsplit(url_of(model))
    key = os.environ.get(key_variable_of(model), "").strip()
    path = "/".join(_MARK if key and step == key else step for step in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path.rstrip('/')}"


def is_makers_own(model: Model) -> bool:
    """Whether requests go straight to the model's maker, through no one else's server."""
    service = service_of(model)
    return service.is_maker and urlsplit(url_of(model)).hostname == urlsplit(service.url).hostname


def key_variable_of(model: Model) -> str:
    return model.key_variable or service_of(model).key_variable


def key_of(model: Model) -> str | None:
    variable = key_variable_of(model)
    key = os.environ.get(variable, "").strip()
    if not key and (model.key_variable or service_of(model).needs_key):
        raise UsageError(f"{model.spec} needs a key. Set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(
            f"{variable} holds a line break or another character that no key has. "
            "Copy the key again."
        )
    return key or None


def _checked(url: str, source: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        sound = parts.scheme in ("http", "https") and bool(host) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable() or " " in url:
        # The value is not quoted, since it may hold a password.
        raise UsageError(f"{source} takes an http or https URL, such as http://localhost:8000/v1.")
    return url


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
