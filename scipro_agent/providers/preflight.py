"""Asking a server about a model, which is free, before any request that is not.

Only a clear no counts. Many servers have no such endpoint, or list names other than the ones that
they accept, and then the first real request decides.
"""

import difflib
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import quote

from scipro_agent.errors import UsageError
from scipro_agent.providers.errors import WITHOUT_IMAGES, ProviderError, Unreachable
from scipro_agent.providers.protocol import Json, Model
from scipro_agent.providers.services import name_of, prefix_of, service_of
from scipro_agent.providers.thinking import output_cap, thinking_fields
from scipro_agent.providers.transport import Transport

TIMEOUT = 30.0
# A restricted key may call a model and yet not read about it.
_ONLY_RESTRICTED = re.compile(r"scope|permission|\(HTTP 403\)", re.IGNORECASE)


def preflight(model: Model, *, images: bool) -> list[str]:
    transport = Transport(model, TIMEOUT)
    record = _record(model, transport)
    warnings = _check_retirement(model, record)
    if service_of(model).api == "messages":
        _check_claude(model, record)
    if images and _lacks_vision(model, record, transport):
        raise UsageError(f"{model.spec} takes no images. {WITHOUT_IMAGES}")
    return warnings


def _record(model: Model, transport: Transport) -> Json:
    """What the server says of the model: in its own record, or else in the list of all."""
    path = "/v1/models" if service_of(model).api == "messages" else "/models"
    name = name_of(model)
    try:
        record = transport.get(f"{path}/{quote(name)}")
        return record if isinstance(record, dict) else {}
    except Unreachable as error:
        raise UsageError(f"{error} Check the URL, the network and that the server runs.") from None
    except ProviderError as error:
        _refuse_bad_account(error)
        records = _listed(transport, path)
        if error.cause == "model" and name not in records:
            close = difflib.get_close_matches(name, list(records))
            hint = f" Did you mean {' or '.join(close)}?" if close else ""
            raise UsageError(f"{error}{hint}") from None
        return records.get(name, {})


def _listed(transport: Transport, path: str) -> dict[str, Json]:
    try:
        listing = transport.get(path)
    except ProviderError as error:
        _refuse_bad_account(error)
        return {}
    entries = listing.get("data") if isinstance(listing, dict) else listing
    records = [
        entry if isinstance(entry, dict) else {"id": entry}
        for entry in (entries if isinstance(entries, list) else ())
    ]
    return {str(record.get("id")).removeprefix("models/"): record for record in records}


def _refuse_bad_account(error: ProviderError) -> None:
    if error.cause == "quota" or (error.cause == "key" and not _ONLY_RESTRICTED.search(str(error))):
        raise UsageError(str(error)) from None


def _check_retirement(model: Model, record: Json) -> list[str]:
    """Anthropic's date is only a plan, so there the `lifecycle` decides."""
    day = _date(record.get("shutdown_date") or record.get("expiration_date"))
    is_past = day is not None and day < datetime.now(UTC).date()
    day = day or _date(record.get("retires_at"))
    when = f" on {day}" if day else ""
    if is_past or record.get("lifecycle") == "retired":
        raise UsageError(f"{model.spec} was retired{when}. Choose a current model.")
    if day or record.get("lifecycle") == "deprecated":
        return [f"{model.spec} is due to be retired{when}. After that, no one can repeat this run."]
    return []


def _date(text: Any) -> date | None:
    try:
        return datetime.fromisoformat(text).date()
    except (TypeError, ValueError):
        return None


def _lacks_vision(model: Model, record: Json, transport: Transport) -> bool:
    """Whether the server says so: Anthropic and OpenRouter in the record, Ollama when asked."""
    if _lacks(record, "capabilities", "image_input"):
        return True
    with suppress(LookupError, TypeError):
        return "image" not in record["architecture"]["input_modalities"]
    if prefix_of(model) == "ollama" or record.get("owned_by") == "library":
        with suppress(ProviderError, LookupError, TypeError):
            shown = transport.query("/api/show", {"model": name_of(model)})
            return "vision" not in shown["capabilities"]
    return False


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
