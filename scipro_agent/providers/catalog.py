"""From the names on the command line to providers. An SDK loads only when one is connected."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from scipro_agent.errors import UsageError
from scipro_agent.providers.base import StreamingProvider
from scipro_agent.providers.chat import Chat
from scipro_agent.providers.messages import Messages
from scipro_agent.providers.protocol import Model, Provider
from scipro_agent.providers.responses import Responses
from scipro_agent.providers.services import SERVICES, prefix_of, public_url, service_of, url_of
from scipro_agent.providers.thinking import thinking_fields

__all__ = ["check", "connect", "key_variables", "name_models", "public_url"]

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
MOST_MAX_TOKENS = 10_000_000

_PROVIDERS: dict[str, type[StreamingProvider]] = {
    "responses": Responses,
    "messages": Messages,
    "chat": Chat,
}
_RESERVED_FIELDS = {
    "model models": "name the model with --model",
    "max_tokens max_output_tokens": "use --max-tokens",
    "messages input prompt conversation previous_response_id": "the harness writes the history",
    "tools tool_choice functions function_call": "the harness supplies the one tool",
    "stream background n": "the harness reads one streamed reply",
    "truncation truncate_prompt_tokens context_management transforms plugins": (
        "it lets the server change the prompt"
    ),
    "api_key authorization headers extra_headers": "--extra is stored, so it may hold no key",
}


def name_models(
    specs: Sequence[str],
    *,
    base_url: str | None = None,
    effort: str | None = None,
    max_tokens: int | None = None,
    extra: Mapping[str, Any] | None = None,
    label: str | None = None,
    key_variable: str | None = None,
) -> list[Model]:
    """The distinct models named, with their settings checked. It needs no key and no network."""
    specs = list(dict.fromkeys(specs))
    prefixes = {_prefix(spec) for spec in specs}
    if effort is not None and effort not in EFFORTS:
        raise UsageError(f"--effort takes one of {', '.join(EFFORTS)}, not {effort!r}.")
    if max_tokens is not None and not 1 <= max_tokens <= MOST_MAX_TOKENS:
        raise UsageError(f"--max-tokens takes a positive number, up to {MOST_MAX_TOKENS:,}.")
    fields = _checked_extra({} if extra is None else extra)
    if key_variable is not None and not re.fullmatch("[A-Z_][A-Z0-9_]{0,99}", key_variable):
        # The value is not quoted, since it may be the key itself.
        raise UsageError(
            "key_variable takes the name of an environment variable, in capitals, such as "
            "MY_SERVER_KEY, and never the key."
        )
    settings = (effort, max_tokens, fields, label, key_variable)
    served = None if base_url is None else _served_at_base_url(prefixes)
    models = [
        Model(spec, base_url if _prefix(spec) == served else None, *settings) for spec in specs
    ]
    for model in models:
        url_of(model)
        if prefix_of(model) == "anthropic":
            thinking_fields(model)
    return models


def key_variables() -> dict[str, str]:
    """The environment variable that holds the key, for each prefix."""
    return {prefix: service.key_variable for prefix, service in SERVICES.items()}


def connect(model: Model) -> Provider:
    """Raises a UsageError if the key is missing. It sends nothing."""
    from scipro_agent.providers.transport import Transport

    return _PROVIDERS[service_of(model).api](model, Transport(model))


def check(model: Model, *, images: bool = False) -> list[str]:
    """Warnings for the user. Raises a UsageError for whatever can be found wrong for free.

    `images` says whether the model will be sent any.
    """
    from scipro_agent.providers.preflight import preflight

    return preflight(model, images=images)


def _prefix(spec: str) -> str:
    prefix, _, name = spec.partition("/")
    if prefix not in SERVICES:
        raise UsageError(
            f"Unknown model {spec!r}. Name one as {', '.join(f'{p}/NAME' for p in SERVICES)}, "
            "baseline/classic, baseline/model-fit, baseline/guess or script/PATH.py."
        )
    if not name or name != name.strip() or not name.isprintable():
        raise UsageError(f"{spec!r} names no model. Write it as {prefix}/NAME.")
    return prefix


def _served_at_base_url(prefixes: set[str]) -> str:
    if "compatible" in prefixes:
        return "compatible"
    if not prefixes:
        raise UsageError("--base-url needs a model to go with it, such as --model compatible/NAME.")
    if len(prefixes) > 1:
        raise UsageError(
            f"--base-url could mean {' or '.join(sorted(prefixes))}, and a key goes to its own "
            "provider only. Run them one at a time, into the same --out."
        )
    return next(iter(prefixes))


def _checked_extra(extra: object) -> dict[str, Any]:
    wanted = """--extra takes a JSON object, such as '{"temperature": 0}'"""
    if not isinstance(extra, Mapping):
        raise UsageError(f"{wanted}.")
    try:
        fields: dict[str, Any] = json.loads(json.dumps(dict(extra), allow_nan=False))
    except (TypeError, ValueError):
        raise UsageError(f"{wanted}, with finite numbers.") from None
    for names, reason in _RESERVED_FIELDS.items():
        for name in fields:
            if name.lower() in names.split():
                raise UsageError(f"--extra cannot set {name!r}: {reason}.")
    return fields
