"""What the three APIs have in common. Each adds how it writes a request and reads a reply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar

from scipro_agent.providers.errors import ServerCap, ServerError, Transient
from scipro_agent.providers.faults import breaks_off, find_slip, is_at_cap, server_cap
from scipro_agent.providers.images import within_limits
from scipro_agent.providers.prices import cache_fields
from scipro_agent.providers.protocol import (
    Conversation,
    Json,
    Message,
    Model,
    Part,
    Reply,
    ToolResult,
    Usage,
)
from scipro_agent.providers.services import name_of

if TYPE_CHECKING:
    from scipro_agent.providers.transport import Transport

ENDED_EARLY = "the reply ended before it was complete"
NO_TEXT = "(no reply)"
"""In the history in place of a blank reply, which the services write and refuse to read."""


@dataclass(frozen=True)
class UserTurn:
    """All that lies between two replies, which some servers take only as one message."""

    results: list[ToolResult]
    parts: list[Part]


class StreamingProvider(ABC):
    """It always streams: gateways drop a connection that is silent while a model thinks."""

    path: ClassVar[str]

    def __init__(self, model: Model, transport: "Transport") -> None:
        self.model = model
        self._transport = transport

    def build(self, conversation: Conversation) -> Json:
        request = {"model": name_of(self.model), **self.write(within_limits(conversation))}
        # One notice after a slip does not make a conversation that goes on.
        replies = sum(isinstance(message, Reply) for message in conversation.messages)
        in_loop = bool(conversation.tool_description) or replies > 1
        return _patched(request | cache_fields(self.model, in_loop=in_loop), self.model.extra)

    def send(self, request: Json) -> Json:
        return self._transport.post(self.path, request | {"stream": True}, self.assemble)

    def parse(self, request: Json, raw: Json) -> Reply:
        usage = None
        try:
            usage = self.usage(raw["usage"]) if _are_counts(raw.get("usage")) else None
            # Zeros are what a gateway sends when it has not counted.
            usage = usage if usage and usage.input else None
            reply = self._judged(request, self.read(request, raw, usage))
        except ServerError as said:
            billed = usage is not None or said.cause == "server"
            error = self._transport.error(said, billed=billed)
            error.usage = usage
            raise error from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"{self.model.spec}: the reply is not in this API's form ({error!r:.100})."
            raise Transient(message, billed=True, usage=usage) from error
        if cut := server_cap(self.model, reply):
            raise ServerCap(cut, billed=True, usage=reply.usage)
        return reply

    def _judged(self, request: Json, reply: Reply) -> Reply:
        """The reply as it really ended, whatever the server calls it."""
        wrote = reply.text or reply.reasoning or reply.calls or reply.stop == "token_limit"
        if wrote and reply.usage and not reply.usage.output:
            reply = replace(reply, usage=None)
        if reply.stop in ("finished", "tool_calls") and is_at_cap(self.model, reply):
            return replace(reply, stop="token_limit", calls=(), slip="")
        if reply.stop == "tool_calls" and not reply.calls:
            raise ServerError("the server announced a tool call and sent none")
        if reply.stop != "finished" or reply.slip:
            return reply
        slip = find_slip(reply.text, reply.reasoning, has_tool="tools" in request)
        # Usage comes last, so a gateway that lost its upstream closes the stream without it.
        if reply.usage is None and slip != "call_as_text" and breaks_off(reply.text):
            raise ServerError(f"{ENDED_EARLY}: it has no usage, and no whole last sentence")
        return replace(reply, slip=slip)

    @abstractmethod
    def write(self, conversation: Conversation) -> Json:
        """The request's fields, apart from the model's name and the user's extras."""

    @abstractmethod
    def assemble(self, events: Iterator[Json]) -> Json:
        """The body that the server would have sent without streaming. Raises a ServerError."""

    @abstractmethod
    def usage(self, counts: Json) -> Usage: ...

    @abstractmethod
    def read(self, request: Json, raw: Json, usage: Usage | None) -> Reply:
        """Raises a ServerError if the body reports a failure."""


def turns(conversation: Conversation) -> Iterator[Reply | UserTurn]:
    """The conversation, with what the user's side sent between two replies as one turn."""
    for by_model, group in groupby(conversation.messages, lambda m: isinstance(m, Reply)):
        messages = list(group)
        if by_model:
            yield from (message for message in messages if isinstance(message, Reply))
        else:
            results = [message for message in messages if isinstance(message, ToolResult)]
            parts = [part for m in messages if isinstance(m, Message) for part in m.parts]
            yield UserTurn(results, [p for p in parts if isinstance(p, bytes) or p.strip()])


def content(
    parts: Iterable[Part], text_type: str, image: Callable[[bytes], Json]
) -> str | list[Json]:
    """A message's content: a plain string, which every server takes, unless it holds images."""
    parts = list(parts)
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) == len(parts):
        return "\n\n".join(texts)
    return [{"type": text_type, "text": p} if isinstance(p, str) else image(p) for p in parts]


def _are_counts(counts: Any) -> bool:
    """Whether this can be a reply's usage. A server that has not counted may say -1."""
    return isinstance(counts, dict) and not any(
        isinstance(value, int | float) and value < 0 for value in counts.values()
    )


def count(counts: Any, *path: str) -> int:
    """A token count, or 0: servers omit any of them, or send null."""
    for name in path:
        counts = counts.get(name) if isinstance(counts, dict) else None
    return int(counts) if isinstance(counts, int | float) and 0 < counts < 1e12 else 0


def append(target: Json, name: str, piece: str) -> None:
    """Extend a string in place. Taking it out first spares Python a copy for each token."""
    text = target.pop(name, None) or ""
    text += piece
    target[name] = text


def append_arguments(target: Json, name: str, piece: str) -> None:
    """The same for a call's arguments, which some servers send afresh with each new piece."""
    if piece.startswith(target.get(name) or ""):
        target[name] = piece
    else:
        append(target, name, piece)


def _patched(target: Json, patch: Mapping[str, Any]) -> Json:
    """Objects merge, unless their `type` differs, and null removes a field."""
    same_type = "type" not in target or patch.get("type") in (None, target["type"])
    merged = dict(target) if same_type else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(name), dict):
            merged[name] = _patched(merged[name], value)
        else:
            merged[name] = value
    return merged
