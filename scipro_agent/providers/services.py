"""The prefixes that name a provider: which API each speaks, where, and with which key."""

import os
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from scipro_agent.errors import UsageError
from scipro_agent.providers.protocol import Model

Api = Literal["responses", "messages", "chat"]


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
    return SERVICES[prefix_of(model)]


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
    path = "/".join("[key]" if key and step == key else step for step in parts.path.split("/"))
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
