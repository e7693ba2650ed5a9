"""Anthropic's Messages API."""

from collections.abc import Iterator

from scipro_agent.providers import tool
from scipro_agent.providers.base import ENDED_EARLY, StreamingProvider, append, count
from scipro_agent.providers.failures import Complaint
from scipro_agent.providers.images import base64_of
from scipro_agent.providers.protocol import Conversation, Json, Reply, Stop, ToolResult, Usage
from scipro_agent.providers.thinking import output_cap, thinking_fields

_STOPS: dict[str, Stop] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "tool_use": "finished",
    "pause_turn": "paused",
    "max_tokens": "token_limit",
    "model_context_window_exceeded": "context_full",
    "refusal": "refusal",
}
_STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")


class Messages(StreamingProvider):
    path = "/v1/messages"

    def write(self, conversation: Conversation) -> Json:
        messages: list[Json] = [{"role": "user", "content": conversation.prompt}]
        for exchange in conversation.exchanges:
            if blocks := [b for b in exchange.reply.raw["content"] if not _is_blank(b)]:
                messages.append({"role": "assistant", "content": blocks})
            if exchange.results:
                messages.append({"role": "user", "content": list(map(_result, exchange.results))})
        request = {"messages": messages, "max_tokens": output_cap(self.model)}
        if description := conversation.tool_description:
            request["tools"] = [
                {"name": tool.NAME, "description": description, "input_schema": tool.PARAMETERS}
            ]
            # Writing to the cache costs extra, which only a conversation that goes on wins back.
            request["cache_control"] = {"type": "ephemeral"}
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
            elif kind == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif kind == "message_start":
                message = event["message"]
            elif kind == "message_delta":
                counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
                if message.get("stop_reason"):
                    return message | {"content": list(map(_finished, blocks.values()))}
            elif kind == "error" or event.get("error"):
                raise Complaint(event)
        raise Complaint(ENDED_EARLY)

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

    def read(self, raw: Json, usage: Usage | None) -> Reply:
        reason = raw.get("stop_reason")
        if reason not in _STOPS:
            raise Complaint(raw.get("error") or f"{ENDED_EARLY} ({reason or 'no stop reason'})")
        stop, blocks = _STOPS[reason], raw["content"]
        requested = [block for block in blocks if block["type"] == "tool_use"]
        tool.ensure_ids(requested, "id")
        for call in requested:
            call["input"] = tool.as_object(call.get("input"))
        calls = tuple(
            tool.read_call(call["id"], call.get("name"), call["input"])
            for call in (requested if stop in ("finished", "paused") else ())
        )
        text, reasoning = _joined(blocks, "text"), _joined(blocks, "thinking")
        detail = str((raw.get("stop_details") or {}).get("category") or "")
        return Reply(text, reasoning, calls, "tool_calls" if calls else stop, usage, raw, detail)


def _finished(block: Json) -> Json:
    if "partial_json" in block:
        block["input"] = tool.as_object(block.pop("partial_json"))
    return block


def _joined(blocks: list[Json], kind: str) -> str:
    return "\n".join(block[kind] for block in blocks if block["type"] == kind and block.get(kind))


def _is_blank(block: Json) -> bool:
    """The API writes blank text blocks, and refuses to read them."""
    return block["type"] == "text" and not (block.get("text") or "").strip()


def _result(result: ToolResult) -> Json:
    """Never marked `is_error`: the text says so, and a result with that mark may hold no plot."""
    content: list[Json] = [{"type": "text", "text": tool.result_text(result)}]
    for image in result.images:
        source = {"type": "base64", "media_type": "image/png", "data": base64_of(image)}
        content.append({"type": "image", "source": source})
    return {"type": "tool_result", "tool_use_id": result.call_id, "content": content}
