"""Putting a Chat Completions stream together, with the fields that no SDK knows of."""

from collections.abc import Iterator

from scipro_agent.providers.base import ENDED_EARLY, append
from scipro_agent.providers.failures import Complaint
from scipro_agent.providers.protocol import Json

# Any other string is a label, which some servers repeat in every chunk.
_STREAMED_FIELDS = {
    *("content", "refusal", "arguments"),
    *("reasoning", "reasoning_content", "reasoning_text", "text", "summary"),
}


def assemble_completion(chunks: Iterator[Json]) -> Json:
    completion: Json = {}
    message: Json = {"role": "assistant", "content": None}
    reason = native = None
    try:
        for chunk in chunks:
            if chunk.get("error"):
                raise Complaint(chunk)
            completion |= {name: value for name, value in chunk.items() if value}
            for choice in chunk.get("choices") or ():
                if choice.get("error"):
                    raise Complaint(choice)
                _merge(message, choice.get("delta") or {})
                reason = choice.get("finish_reason") or reason
                native = choice.get("native_finish_reason") or native
    except Exception:
        # After the finish reason only the usage is to come, and the reply is paid for.
        if reason is None:
            raise
    if reason is None:
        raise Complaint(ENDED_EARLY)
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    if native:
        choices[0]["native_finish_reason"] = native
    return completion | {"object": "chat.completion", "choices": choices}


def _merge(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        if isinstance(value, str) and name in _STREAMED_FIELDS:
            append(whole, name, value)
        elif isinstance(value, dict):
            _merge(whole.setdefault(name, {}), value)
        elif isinstance(value, list) and name in ("tool_calls", "reasoning_details"):
            place = _call_for if name == "tool_calls" else _detail_for
            for part in value:
                _merge(place(whole.setdefault(name, []), part), part)
        elif isinstance(value, list) and name == "content":
            append(whole, name, "".join(p["text"] for p in value if p.get("type") == "text"))
        elif isinstance(value, list):
            whole.setdefault(name, []).extend(value)
        elif value is not None and (value != "" or name not in whole):
            whole[name] = value


def _call_for(calls: list[Json], delta: Json) -> Json:
    """The call that a delta continues, or a new one. Gemini omits the index, or always sends 0."""
    index, call_id = delta.get("index"), delta.get("id")
    same = [call for call in calls if index is None or call.get("index") == index]
    if call_id:
        same = [call for call in same if call.get("id") in (call_id, None, "")]
    if not same or (index is None and not call_id and (delta.get("function") or {}).get("name")):
        calls.append({})
        return calls[-1]
    return same[-1]


def _detail_for(details: list[Json], delta: Json) -> Json:
    """OpenRouter streams a block of reasoning in pieces, and an encrypted one whole."""
    if (
        not details
        or "data" in delta
        or any(details[-1].get(name) != delta.get(name) for name in ("type", "index"))
    ):
        details.append({})
    return details[-1]
