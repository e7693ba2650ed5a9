"""Asking a server about a model, which is free, before any request that is not.

Only a clear no counts. Many servers have no such endpoint, or list names other than the ones that
they accept, and then the first real request decides.
"""

import difflib
import re
from typing import Any
from urllib.parse import quote

import httpx2

from scipro_agent.errors import UsageError
from scipro_agent.providers.errors import ProviderError, Unreachable
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.services import name_of, service_of
from scipro_agent.providers.thinking import output_cap, thinking_fields
from scipro_agent.providers.transport import Transport

TIMEOUT = httpx2.Timeout(30, connect=15)
# A restricted key may call a model and yet not read about it.
_ONLY_RESTRICTED = re.compile(r"scope|permission|\(HTTP 403\)", re.IGNORECASE)


def preflight(model: Model) -> None:
    transport = Transport(model, TIMEOUT)
    claude = service_of(model).api == "messages"
    path = "/v1/models" if claude else "/models"
    try:
        described = transport.get(f"{path}/{quote(name_of(model))}")
    except Unreachable as error:
        raise UsageError(f"{error} Check the URL, the network and that the server runs.") from None
    except ProviderError as error:
        _judge(model, error, transport, path)
    else:
        if claude and isinstance(described, dict):
            _check_claude(model, described)


def _judge(model: Model, error: ProviderError, transport: Transport, path: str) -> None:
    _refuse_bad_account(error)
    try:
        names = _names(transport.get(path))
    except ProviderError as second:
        _refuse_bad_account(second)
        names = []
    if error.cause == "model" and name_of(model) not in names:
        close = difflib.get_close_matches(name_of(model), names)
        raise UsageError(f"{error} Did you mean {' or '.join(close)}?" if close else str(error))


def _refuse_bad_account(error: ProviderError) -> None:
    if error.cause == "quota" or (error.cause == "key" and not _ONLY_RESTRICTED.search(str(error))):
        raise UsageError(str(error)) from None


def _names(listing: Any) -> list[str]:
    entries = listing.get("data") if isinstance(listing, dict) else listing
    return [
        str(entry.get("id") if isinstance(entry, dict) else entry).removeprefix("models/")
        for entry in (entries if isinstance(entries, list) else ())
    ]


def _check_claude(model: Model, described: Json) -> None:
    most = described.get("max_tokens")
    if isinstance(most, int) and 0 < most < output_cap(model):
        raise UsageError(f"{model.spec} writes at most {most} tokens. Pass --max-tokens {most}.")
    fields, able = thinking_fields(model), described.get("capabilities")
    if "thinking" in fields and "thinking" not in model.extra:
        kind = fields["thinking"]["type"]
        if _lacks(able, "thinking", "types", kind):
            raise UsageError(
                f"{model.spec} does not take thinking of the type {kind!r}. "
                "Choose another --effort, or set `thinking` in --extra."
            )
    if "output_config" in fields and _lacks(able, "effort", str(model.effort)):
        raise UsageError(f"{model.spec} does not take --effort {model.effort}. Choose another.")


def _lacks(capabilities: Any, *path: str) -> bool:
    """Whether the description says no. A null level is a no, and a missing one is silence."""
    for name in path:
        if not isinstance(capabilities, dict) or name not in capabilities:
            return False
        capabilities = capabilities[name]
    if capabilities is None:
        return True
    return isinstance(capabilities, dict) and capabilities.get("supported") is False
