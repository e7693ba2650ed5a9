"""The one tool, `run_python(code)`, and making sense of a model's calls to it."""

import json
import re
import uuid
from collections.abc import Iterable
from typing import Any

from scipro_agent.providers.protocol import Json, ToolCall, ToolResult

NAME = "run_python"
PARAMETERS = {
    "type": "object",
    "properties": {"code": {"type": "string", "description": "The Python code to run."}},
    "required": ["code"],
    "additionalProperties": False,
}
_UNPARSED = "invalid_json"
# Parsers leave pieces of a template on the name.
_OUR_NAME = re.compile(rf"\s*(functions\.)?{NAME}(:\d+|<\|.*)?\s*", re.DOTALL)
_BETWEEN_OBJECTS = re.compile(r"[\s,]*")


def as_object(arguments: Any) -> Json:
    """A call's arguments in a form that can go back in the history, whatever the model wrote.

    Servers parse old calls again, so a broken one would fail every later request.
    """
    if isinstance(arguments, dict):
        return arguments
    try:
        # Small models put bare line breaks in strings, and what they mean is plain.
        parsed = json.loads(arguments or "{}", strict=False)
        if isinstance(parsed, str):
            parsed = json.loads(parsed, strict=False)
    except (ValueError, TypeError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {_UNPARSED: str(arguments)}


def as_json(arguments: Any) -> str:
    """The same as text. Sound arguments stay as they were written, which keeps a cache warm."""
    try:
        if isinstance(json.loads(arguments), dict):
            return str(arguments)
    except (ValueError, TypeError, RecursionError):
        pass
    return json.dumps(as_object(arguments))


def separate(arguments: Any) -> list[Any]:
    """The arguments of each call, where a server has glued those of several together."""
    if not isinstance(arguments, str):
        return [arguments]
    decoder, text, start = json.JSONDecoder(strict=False), arguments.strip(), 0
    found: list[str] = []
    while start < len(text):
        try:
            fields, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return [arguments]
        if not isinstance(fields, dict):
            return [arguments]
        # A stream may open with empty arguments, or close by repeating them all.
        if fields and text[start:end] not in found[-1:]:
            found.append(text[start:end])
        gap = _BETWEEN_OBJECTS.match(text, end)
        start = gap.end() if gap else end
    return [arguments] if found in ([], [text]) else found


def mended_name(name: Any) -> str:
    """A call's name in a form that can go back in the history."""
    if _OUR_NAME.fullmatch(name := str(name or "unnamed")):
        return NAME
    return re.sub(r"[^\w-]", "_", name[:64], flags=re.ASCII)


def read_call(call_id: str, name: Any, arguments: Any) -> ToolCall:
    fields = as_object(arguments)
    code = fields.get("code")
    if mended_name(name) != NAME:
        fault = f"There is no tool named {name!r}. The only tool is `{NAME}`."
    elif _UNPARSED in fields:
        fault = 'The arguments were not a valid JSON object. Send {"code": "..."}.'
    elif not isinstance(code, str):
        fault = 'The argument `code` must be given, as a string. Send {"code": "..."}.'
    else:
        return ToolCall(call_id, code)
    return ToolCall(call_id, str(fields.get(_UNPARSED) or json.dumps(fields)), fault)


def arguments_of(call: ToolCall) -> Json:
    """The arguments of a call that came with no `raw`."""
    return as_object(call.code) if call.fault else {"code": call.code}


def ensure_ids(calls: Iterable[Json], field: str, taken: Iterable[Any]) -> None:
    """Give an id to each call whose own is missing or taken, so that its result can name it."""
    seen = set(taken)
    for call in calls:
        if not isinstance(call.get(field), str) or not call[field] or call[field] in seen:
            call[field] = f"call_{uuid.uuid4().hex[:24]}"
        seen.add(call[field])


def result_text(result: ToolResult) -> str:
    """Never blank, which some servers refuse."""
    return result.text if result.text.strip() else "(no output)"
