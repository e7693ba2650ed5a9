"""Chat Completions, as the many servers that copy it speak it."""

import re
from collections.abc import Iterator
from typing import Any

from scipro_agent.providers import tool
from scipro_agent.providers.base import (
    ENDED_EARLY,
    NO_TEXT,
    StreamingProvider,
    UserTurn,
    append,
    append_arguments,
    content,
    count,
    turns,
)
from scipro_agent.providers.errors import ServerError
from scipro_agent.providers.images import data_url
from scipro_agent.providers.protocol import Conversation, Json, Part, Reply, Stop, Usage
from scipro_agent.providers.services import prefix_of

_STOPS: dict[str, Stop] = {
    "length": "token_limit",
    "max_tokens": "token_limit",
    "max_output_tokens": "token_limit",
    "model_length": "context_full",
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content"), "refusal"),
}
_FAILURE = re.compile("error|fail|abort|cancel|interrupt|time.?out|insufficient", re.IGNORECASE)
_MALFORMED_CALL = re.compile("malformed_function_call|unexpected_tool_call", re.IGNORECASE)
_THINKING_START = re.compile(r"\s*<(?:think|thinking|thought)>")
_THINKING_END = re.compile(r"</(?:think|thinking|thought)>")
# Any other string in a stream is a label, which some servers repeat in every chunk.
_STREAMED_FIELDS = {
    *("content", "refusal"),
    *("reasoning", "reasoning_content", "reasoning_text", "text", "summary"),
}


class Chat(StreamingProvider):
    path = "/chat/completions"

    def write(self, conversation: Conversation) -> Json:
        messages: list[Json] = []
        if conversation.system:
            messages.append({"role": "system", "content": conversation.system})
        for turn in turns(conversation):
            messages += [_replayed(turn)] if isinstance(turn, Reply) else _said(turn)
        request: Json = {"messages": messages, "stream_options": {"include_usage": True}}
        if description := conversation.tool_description:
            # Gemini has refused `additionalProperties`, and only strict mode needs it.
            schema = {k: v for k, v in tool.PARAMETERS.items() if k != "additionalProperties"}
            function = {"name": tool.NAME, "description": description, "parameters": schema}
            request["tools"] = [{"type": "function", "function": function}]
        if self.model.effort == "none" and prefix_of(self.model) == "deepseek":
            request["thinking"] = {"type": "disabled"}
        elif self.model.effort:
            request["reasoning_effort"] = self.model.effort
        if self.model.max_tokens:
            request["max_tokens"] = self.model.max_tokens
        return request

    def assemble(self, events: Iterator[Json]) -> Json:
        return _assembled(events)

    def usage(self, counts: Json) -> Usage:
        prompt, completion = count(counts, "prompt_tokens"), count(counts, "completion_tokens")
        cached = count(counts, "prompt_tokens_details", "cached_tokens")
        cached = cached or count(counts, "prompt_cache_hit_tokens")
        written = count(counts, "prompt_tokens_details", "cache_write_tokens")
        # Some gateways count the cache apart from the prompt, and Gemini thinking apart from
        # the completion.
        if cached + written > prompt:
            prompt += cached + written
        output = max(completion, count(counts, "total_tokens") - prompt)
        reasoning = count(counts, "completion_tokens_details", "reasoning_tokens")
        return Usage(prompt, output, cached, written, reasoning or output - completion)

    def read(self, request: Json, raw: Json, usage: Usage | None) -> Reply:
        if not raw.get("choices"):
            raise ServerError(raw.get("error") or raw)
        choice = raw["choices"][0]
        reason = str(choice.get("finish_reason") or "stop")
        # OpenRouter passes on its upstream's reason, which may be graver than its own.
        native = str(choice.get("native_finish_reason") or "")
        kinds = [said.partition(":")[0].lower() for said in (reason, native)]
        message = choice.get("message") or {}
        inline, text = _split_thinking(_plain(message.get("content")))
        reasoning = _plain(message.get("reasoning_content") or message.get("reasoning")) or inline
        if malformed := _MALFORMED_CALL.search(f"{reason} {native}"):
            return Reply(
                text, reasoning, (), "finished", usage, raw, malformed[0], "malformed_call"
            )
        if any(map(_FAILURE.search, kinds)) or choice.get("error"):
            raise ServerError(choice.get("error") or f"{ENDED_EARLY} ({native or reason})")
        stop = _STOPS.get(kinds[0]) or _STOPS.get(kinds[1], "finished")
        detail = "" if reason in ("stop", "tool_calls") else reason
        if message.get("refusal"):
            stop, detail = "refusal", str(message["refusal"])
        requested = [one for call in message.get("tool_calls") or () for one in _separated(call)]
        if requested:
            message["tool_calls"] = requested
        tool.ensure_ids(requested, "id", (m.get("tool_call_id") for m in request["messages"]))
        calls = tuple(
            tool.read_call(c["id"], c["function"].get("name"), c["function"].get("arguments"))
            for c in (requested if stop == "finished" else ())
        )
        if kinds[0] in ("tool_calls", "function_call") and stop == "finished":
            stop = "tool_calls"
        return Reply(text, reasoning, calls, "tool_calls" if calls else stop, usage, raw, detail)


def _separated(call: Json) -> Iterator[Json]:
    function = call["function"]
    for arguments in tool.separate(function.get("arguments")):
        yield call | {"function": function | {"arguments": arguments}}


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return "".join(part["text"] for part in value if part.get("type") == "text")
    return value if isinstance(value, str) else ""


def _split_thinking(text: str) -> tuple[str, str]:
    """Reasoning that a server left in the content, and the rest. A template may have opened it."""
    start = _THINKING_START.match(text)
    thinking, *rest = _THINKING_END.split(text[start.end() if start else 0 :], maxsplit=1)
    return (thinking.strip(), "".join(rest).lstrip()) if start or rest else ("", text)


def _said(turn: UserTurn) -> Iterator[Json]:
    for result in turn.results:
        yield {"role": "tool", "tool_call_id": result.call_id, "content": tool.result_text(result)}
    # A tool message holds only text.
    plots = [image for result in turn.results for image in result.images]
    parts: list[Part] = ["The plots that your code drew:", *plots] if plots else []
    if parts := parts + turn.parts:
        yield {"role": "user", "content": content(parts, "text", _image)}


def _image(image: bytes) -> Json:
    return {"type": "image_url", "image_url": {"url": data_url(image)}}


def _replayed(reply: Reply) -> Json:
    """The model's turn with its vendor's fields, which hold reasoning and signatures."""
    if "choices" in reply.raw:
        message = reply.raw["choices"][0].get("message") or {}
    else:
        calls = [
            {"id": call.id, "function": {"name": tool.NAME, "arguments": tool.arguments_of(call)}}
            for call in reply.calls
        ]
        message = {"content": reply.text, "tool_calls": calls}
    turn: Json = {"role": "assistant", "content": ""}
    turn |= {name: value for name, value in message.items() if value not in (None, [])}
    requested = turn.pop("tool_calls", ())
    if reply.calls:
        return turn | {"tool_calls": list(map(_replayed_call, requested))}
    return turn if reply.text.strip() else turn | {"content": NO_TEXT}


def _replayed_call(call: Json) -> Json:
    function = call["function"]
    mended = {
        "name": tool.mended_name(function.get("name")),
        "arguments": tool.as_json(function.get("arguments")),
    }
    kept = {name: value for name, value in call.items() if name != "index"}
    return kept | {"type": "function", "function": function | mended}


def _assembled(chunks: Iterator[Json]) -> Json:
    """A stream put together, with the fields that no SDK knows of."""
    completion: Json = {}
    message: Json = {"role": "assistant", "content": None}
    reason = native = None
    try:
        for chunk in chunks:
            if chunk.get("error"):
                raise ServerError(chunk)
            completion |= {name: value for name, value in chunk.items() if value}
            for choice in chunk.get("choices") or ():
                if choice.get("error"):
                    raise ServerError(choice)
                _merge(message, choice.get("delta") or {})
                reason = choice.get("finish_reason") or reason
                native = choice.get("native_finish_reason") or native
    except Exception:
        # After the finish reason only the usage is to come, and the reply is paid for.
        if reason is None:
            raise
    if reason is None:
        raise ServerError(ENDED_EARLY)
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    if native:
        choices[0]["native_finish_reason"] = native
    return completion | {"object": "chat.completion", "choices": choices}


def _merge(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        if isinstance(value, str) and name == "arguments":
            append_arguments(whole, name, value)
        elif isinstance(value, str) and name in _STREAMED_FIELDS:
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
    named = (delta.get("function") or {}).get("name")
    if index is not None or call_id or not named:
        for call in reversed(calls):
            # Without a name it starts no call, though some servers give each piece a new id.
            same_id = not call_id or call.get("id") in (call_id, None, "")
            if index in (None, call.get("index")) and (same_id or not (named or index is None)):
                return call
    calls.append({})
    return calls[-1]


def _detail_for(details: list[Json], delta: Json) -> Json:
    """OpenRouter streams a block of reasoning in pieces, and an encrypted one whole."""
    if (
        not details
        or "data" in delta
        or any(details[-1].get(name) != delta.get(name) for name in ("type", "index"))
    ):
        details.append({})
    return details[-1]
