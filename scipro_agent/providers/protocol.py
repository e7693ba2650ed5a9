"""What a solver knows of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Json = dict[str, Any]
Stop = Literal["finished", "tool_calls", "paused", "token_limit", "context_full", "refusal"]
Slip = Literal["", "malformed_call", "call_as_text", "answer_in_reasoning", "blank"]
Part = str | bytes
"""Text, or a PNG image."""


@dataclass(frozen=True)
class Model:
    """A model as the user named it. It holds no key, so it may be stored or sent to a worker.

    Models are equal only if all their settings are, so one can be the key to its connection.
    """

    spec: str
    base_url: str | None = None
    effort: str | None = None
    max_tokens: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    label: str | None = None
    """Its name in reports, in place of `spec`."""
    key_variable: str | None = None
    """The environment variable that holds its key, in place of the provider's usual one."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens of one request. The cache's counts lie inside `input`, reasoning inside `output`."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass(frozen=True)
class ToolCall:
    id: str
    code: str
    """The Python to run or, if there is a `fault`, the arguments as the model wrote them."""
    fault: str | None = None
    """What to tell the model when the call is malformed and cannot be run."""


@dataclass(frozen=True)
class Reply:
    """One turn of the model. `Reply("text")` stands for a turn that no provider sent."""

    text: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Stop = "finished"
    usage: Usage | None = None
    """None where the server did not say."""
    raw: Json = field(default_factory=dict)
    """The reply in the provider's own form, from which its history is rebuilt."""
    detail: str = ""
    """More on the stop, such as a refusal's category."""
    slip: Slip = ""
    """What the server's parser may have spoilt. Only a finished reply without calls has one."""


class _Content:
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> tuple[bytes, ...]:
        return tuple(part for part in self.parts if isinstance(part, bytes))


@dataclass(frozen=True)
class Message(_Content):
    """What the user says: the question, or a later notice."""

    parts: tuple[Part, ...]


@dataclass(frozen=True)
class ToolResult(_Content):
    """What one call gave. A reply's results follow it, in order, before any Message."""

    call_id: str
    parts: tuple[Part, ...]


@dataclass
class Conversation:
    """All that a model is sent. Append-only: a reasoning signature covers everything before it."""

    messages: list[Message | Reply | ToolResult]
    system: str = ""
    tool_description: str | None = None
    """With one, the model has the tool `run_python(code)`."""


class Provider(Protocol):
    """Three steps, so that a batch can reuse the first and the last. Safe to share by threads."""

    model: Model

    def build(self, conversation: Conversation) -> Json: ...

    def send(self, request: Json) -> Json:
        """One try, with no retries. Raises a ProviderError."""
        ...

    def parse(self, request: Json, raw: Json) -> Reply:
        """Raises a ProviderError where the server spoilt the reply, or its own cap cut it."""
        ...


class Meter(Protocol):
    """All that a solver knows of the budget and the store. One meter serves one attempt."""

    def before_request(self) -> None:
        """Raises if no request may start: the budget is spent, or the run is stopping."""
        ...

    def record(self, usage: Usage | None, seconds: float) -> None:
        """A request that was or may have been billed, whether or not it gave a reply."""
        ...

    def retrying(self, reason: str, delay: float) -> None:
        """Wait `delay` seconds before another try. Raises at once if the run is stopping."""
        ...
