"""What the three APIs have in common. Each adds how it writes a request and reads a reply."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from scipro_agent.providers.errors import Transient
from scipro_agent.providers.failures import Complaint
from scipro_agent.providers.images import within_limits
from scipro_agent.providers.protocol import Conversation, Json, Model, Reply, Usage
from scipro_agent.providers.services import name_of
from scipro_agent.providers.truncation import refuse_if_cut

if TYPE_CHECKING:
    from scipro_agent.providers.transport import Transport

ENDED_EARLY = "the reply ended before it was complete"


class StreamingProvider(ABC):
    """It always streams: gateways drop a connection that is silent while a model thinks."""

    path: ClassVar[str]

    def __init__(self, model: Model, transport: "Transport") -> None:
        self.model = model
        self._transport = transport

    def build(self, conversation: Conversation) -> Json:
        request = {"model": name_of(self.model), **self.write(within_limits(conversation))}
        return _patched(request, self.model.extra)

    def send(self, request: Json) -> Json:
        return self._transport.post(self.path, request | {"stream": True}, self.assemble)

    def parse(self, request: Json, raw: Json) -> Reply:
        usage = None
        try:
            usage = self.usage(raw["usage"]) if isinstance(raw.get("usage"), dict) else None
            # Zeros are what a gateway sends when it has not counted.
            usage = usage if usage and usage.input else None
            reply = self.read(raw, usage)
        except Complaint as complaint:
            billed = usage is not None or complaint.cause == "server"
            error = self._transport.error(complaint, billed=billed)
            error.usage = usage
            raise error from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"{self.model.spec}: the reply is not in this API's form ({error!r:.100})."
            raise Transient(message, billed=True, usage=usage) from None
        if usage:
            refuse_if_cut(self.model, request, usage)
        return reply

    @abstractmethod
    def write(self, conversation: Conversation) -> Json:
        """The request's fields, apart from the model's name and the user's extras."""

    @abstractmethod
    def assemble(self, events: Iterator[Json]) -> Json:
        """The body that the server would have sent without streaming. Raises a Complaint."""

    @abstractmethod
    def usage(self, counts: Json) -> Usage: ...

    @abstractmethod
    def read(self, raw: Json, usage: Usage | None) -> Reply:
        """Raises a Complaint if the body reports a failure."""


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
