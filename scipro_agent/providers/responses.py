"""OpenAI's Responses API. Nothing is stored there, so each request carries the whole history."""

from collections.abc import Iterator

from scipro_agent.providers import tool
from scipro_agent.providers.base import (
    ENDED_EARLY,
    NO_TEXT,
    StreamingProvider,
    UserTurn,
    content,
    count,
    turns,
)
from scipro_agent.providers.errors import ServerError
from scipro_agent.providers.images import data_url
from scipro_agent.providers.protocol import Conversation, Json, Reply, Stop, Usage

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_INCOMPLETE: dict[str, Stop] = {
    "max_output_tokens": "token_limit",
    "max_messages": "token_limit",
    "reasoning_deadline_exceeded": "token_limit",
    "content_filter": "refusal",
}


class Responses(StreamingProvider):
    path = "/responses"

    def write(self, conversation: Conversation) -> Json:
        items: list[Json] = []
        for turn in turns(conversation):
            items += _replayed(turn) if isinstance(turn, Reply) else _said(turn)
        request: Json = {"input": items, "store": False}
        if conversation.system:
            request["instructions"] = conversation.system
        if description := conversation.tool_description:
            function = {"name": tool.NAME, "description": description, "strict": True}
            request["tools"] = [{"type": "function", "parameters": tool.PARAMETERS, **function}]
        if self.model.effort:
            request["reasoning"] = {"effort": self.model.effort}
        if self.model.max_tokens:
            request["max_output_tokens"] = self.model.max_tokens
        return request

    def assemble(self, events: Iterator[Json]) -> Json:
        items = []
        for event in events:
            kind = event.get("type")
            if kind == "response.output_item.done":
                items.append(event["item"])
            elif kind in _LAST_EVENTS:
                # Some gateways leave the output out of the last event.
                response: Json = {"status": kind.removeprefix("response.")} | event["response"]
                return response | {"output": response.get("output") or items}
            elif kind == "error" or event.get("error"):
                raise ServerError(event)
        raise ServerError(ENDED_EARLY)

    def usage(self, counts: Json) -> Usage:
        return Usage(
            input=count(counts, "input_tokens"),
            output=count(counts, "output_tokens"),
            cache_read=count(counts, "input_tokens_details", "cached_tokens"),
            cache_write=count(counts, "input_tokens_details", "cache_write_tokens"),
            reasoning=count(counts, "output_tokens_details", "reasoning_tokens"),
        )

    def read(self, request: Json, raw: Json, usage: Usage | None) -> Reply:
        stop, detail = self._stop(raw)
        raw["output"] = [one for item in raw["output"] for one in _separated(item)]
        messages, thoughts, requested = (
            [item for item in raw["output"] if item["type"] == kind]
            for kind in ("message", "reasoning", "function_call")
        )
        tool.ensure_ids(requested, "call_id", (item.get("call_id") for item in request["input"]))
        final = [message for message in messages if message.get("phase") == "final_answer"]
        if refusal := _joined(messages, "content", "refusal"):
            stop, detail = "refusal", refusal
        calls = tuple(
            tool.read_call(call["call_id"], call.get("name"), call.get("arguments"))
            for call in (requested if stop == "finished" else ())
        )
        text = _joined(final or messages, "content", "text")
        reasoning = _joined(thoughts, "content", "text") or _joined(thoughts, "summary", "text")
        return Reply(text, reasoning, calls, "tool_calls" if calls else stop, usage, raw, detail)

    def _stop(self, raw: Json) -> tuple[Stop, str]:
        status = raw.get("status") or "completed"
        reason = (raw.get("incomplete_details") or {}).get("reason") or status
        if status == "incomplete" and reason in _INCOMPLETE:
            return _INCOMPLETE[reason], reason
        if status != "completed" or raw.get("error"):
            raise ServerError(raw.get("error") or f"{ENDED_EARLY} ({reason})")
        return "finished", ""


def _separated(item: Json) -> list[Json]:
    if item["type"] != "function_call":
        return [item]
    first, *others = tool.separate(item.get("arguments"))
    unnamed = {name: value for name, value in item.items() if name != "id"}
    return [item | {"arguments": first}, *(unnamed | {"arguments": text} for text in others)]


def _joined(items: list[Json], parts: str, field: str) -> str:
    return "\n".join(
        part[field] for item in items for part in item.get(parts) or () if part.get(field)
    )


def _replayed(reply: Reply) -> list[Json]:
    output = list(reply.raw.get("output") or ())
    # Reasoning is refused without the item that followed it.
    while output and output[-1]["type"] == "reasoning":
        output.pop()
    was_cut = not reply.calls and any(item["type"] == "function_call" for item in output)
    if not output or was_cut or not (reply.calls or reply.text.strip()):
        return _plain(reply)
    items = [
        item
        | {"name": tool.mended_name(item.get("name"))}
        | {"arguments": tool.as_json(item.get("arguments"))}
        if item["type"] == "function_call"
        else item
        for item in output
    ]
    if not any(map(_is_bare_reasoning, items)):
        return items
    # Given only an id, the server would look for an item that it never stored.
    return [
        {name: value for name, value in item.items() if name != "id"}
        for item in items
        if not _is_bare_reasoning(item)
    ]


def _is_bare_reasoning(item: Json) -> bool:
    return item["type"] == "reasoning" and not (
        item.get("encrypted_content") or item.get("content")
    )


def _plain(reply: Reply) -> list[Json]:
    text = reply.text if reply.text.strip() else "" if reply.calls else NO_TEXT
    calls = [
        {"type": "function_call", "call_id": call.id, "name": tool.NAME}
        | {"arguments": tool.as_json(tool.arguments_of(call))}
        for call in reply.calls
    ]
    return [{"role": "assistant", "content": text}, *calls] if text else calls


def _said(turn: UserTurn) -> Iterator[Json]:
    for result in turn.results:
        output = content([tool.result_text(result), *result.images], "input_text", _image)
        yield {"type": "function_call_output", "call_id": result.call_id, "output": output}
    if turn.parts:
        yield {"role": "user", "content": content(turn.parts, "input_text", _image)}


def _image(image: bytes) -> Json:
    return {"type": "input_image", "image_url": data_url(image)}
