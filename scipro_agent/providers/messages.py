"""Anthropic's Messages API."""

from collections.abc import Iterator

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
from scipro_agent.providers.images import base64_of
from scipro_agent.providers.protocol import Conversation, Json, Part, Reply, Stop, ToolResult, Usage
from scipro_agent.providers.thinking import output_cap, thinking_fields

_STOPS: dict[str, Stop] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "tool_use": "tool_calls",
    "pause_turn": "paused",
    "max_tokens": "token_limit",
    "model_context_window_exceeded": "context_full",
    "refusal": "refusal",
}
_STREAMED_FIELDS = ("text", "thinking", "signature")


class Messages(StreamingProvider):
    path = "/v1/messages"

    def write(self, conversation: Conversation) -> Json:
        messages = [
            {"role": "assistant", "content": _replayed(turn)}
            if isinstance(turn, Reply)
            else {"role": "user", "content": _said(turn)}
            for turn in turns(conversation)
        ]
        request: Json = {"messages": messages, "max_tokens": output_cap(self.model)}
        if conversation.system:
            request["system"] = conversation.system
        if description := conversation.tool_description:
            request["tools"] = [
                {"name": tool.NAME, "description": description, "input_schema": tool.PARAMETERS}
            ]
        return request | thinking_fields(self.model)

    def assemble(self, events: Iterator[Json]) -> Json:
        message: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            kind = event.get("type")
            if kind == "content_block_delta":
                block = blocks[event["index"]]
                for field in _STREAMED_FIELDS:
                    if piece := event["delta"].get(field):
                        append(block, field, piece)
                if piece := event["delta"].get("partial_json"):
                    append_arguments(block, "partial_json", piece)
            elif kind == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif kind == "message_start":
                message = event["message"]
            elif kind == "message_delta":
                counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                # The first event's count of the output is only a placeholder.
                usage = (message.get("usage") or {}) | {"output_tokens": 0} | counts
                message |= event["delta"] | {"usage": usage}
                if message.get("stop_reason"):
                    return message | {
                        "content": [b for one in blocks.values() for b in _whole(one)]
                    }
            elif kind == "error" or event.get("error"):
                raise ServerError(event)
        raise ServerError(ENDED_EARLY)

    def usage(self, counts: Json) -> Usage:
        read = count(counts, "cache_read_input_tokens")
        written = count(counts, "cache_creation_input_tokens")
        return Usage(
            input=count(counts, "input_tokens") + read + written,
            output=count(counts, "output_tokens"),
            cache_read=read,
            cache_write=written,
            reasoning=count(counts, "output_tokens_details", "thinking_tokens"),
        )

    def read(self, request: Json, raw: Json, usage: Usage | None) -> Reply:
        reason = raw.get("stop_reason")
        if reason not in _STOPS:
            raise ServerError(raw.get("error") or f"{ENDED_EARLY} ({reason or 'no stop reason'})")
        stop, blocks = _STOPS[reason], raw["content"]
        requested = [block for block in blocks if block["type"] == "tool_use"]
        sent = [m["content"] for m in request["messages"] if isinstance(m["content"], list)]
        tool.ensure_ids(requested, "id", (b.get("tool_use_id") for turn in sent for b in turn))
        for call in requested:
            call["name"] = tool.mended_name(call.get("name"))
            call["input"] = tool.as_object(call.get("input"))
        calls = tuple(
            tool.read_call(call["id"], call.get("name"), call["input"])
            for call in (requested if stop in ("finished", "tool_calls", "paused") else ())
        )
        text, reasoning = _joined(blocks, "text"), _joined(blocks, "thinking")
        detail = str((raw.get("stop_details") or {}).get("category") or "")
        return Reply(text, reasoning, calls, "tool_calls" if calls else stop, usage, raw, detail)


def _whole(block: Json) -> list[Json]:
    if "partial_json" not in block:
        return [block]
    calls = tool.separate(block.pop("partial_json"))
    return [block | {"input": tool.as_object(arguments)} for arguments in calls]


def _joined(blocks: list[Json], kind: str) -> str:
    return "\n".join(block[kind] for block in blocks if block["type"] == kind and block.get(kind))


def _is_blank(block: Json) -> bool:
    """The API writes blank text blocks, and refuses to read them."""
    return block["type"] == "text" and not (block.get("text") or "").strip()


def _replayed(reply: Reply) -> list[Json]:
    if "stop_reason" in reply.raw:
        blocks = [b for b in reply.raw["content"] if reply.calls or b["type"] != "tool_use"]
    else:
        blocks = [{"type": "text", "text": reply.text}]
        blocks += (
            {"type": "tool_use", "id": call.id, "name": tool.NAME, "input": tool.arguments_of(call)}
            for call in reply.calls
        )
    blocks = [block for block in blocks if not _is_blank(block)]
    # A turn may be neither empty nor end in thinking.
    if not blocks or blocks[-1]["type"].endswith("thinking"):
        blocks.append({"type": "text", "text": NO_TEXT})
    return blocks


def _said(turn: UserTurn) -> str | list[Json]:
    if not turn.results:
        return content(turn.parts, "text", _image)
    return [*map(_result, turn.results), *map(_block, turn.parts)]


def _result(result: ToolResult) -> Json:
    """Never marked `is_error`: the text says so, and a result with that mark may hold no plot."""
    blocks = [_block(tool.result_text(result)), *map(_image, result.images)]
    return {"type": "tool_result", "tool_use_id": result.call_id, "content": blocks}


def _block(part: Part) -> Json:
    return {"type": "text", "text": part} if isinstance(part, str) else _image(part)


def _image(image: bytes) -> Json:
    source = {"type": "base64", "media_type": "image/png", "data": base64_of(image)}
    return {"type": "image", "source": source}
