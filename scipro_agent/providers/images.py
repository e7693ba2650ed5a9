"""Keeping a conversation's plots within the limits of every provider.

One allowance serves all of them, so that every model sees as much as the next. It is spent from
the first plot on: history is append-only, so an old plot can never make way for a new one.
"""

import base64
import struct
from dataclasses import replace

from scipro_agent.providers.errors import ProviderError
from scipro_agent.providers.protocol import Conversation, Message, Part, Reply, ToolResult

MOST_IMAGES = 100
# Base64 adds a third: these come to 16 MB a request and 5 MB an image.
MOST_BYTES = 12_000_000
MOST_BYTES_EACH = 3_750_000
LONGEST_SIDE = 2000

_PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"


def within_limits(conversation: Conversation) -> Conversation:
    """The same conversation, with a note in place of each of a cell's plots that cannot be sent.

    Raises a ProviderError for such an image in a Message: without it the question is another.
    """
    allowance = _Allowance()
    messages = [
        message if isinstance(message, Reply) else allowance.spend(message)
        for message in conversation.messages
    ]
    return replace(conversation, messages=messages)


def base64_of(image: bytes) -> str:
    return base64.b64encode(image).decode()


def data_url(image: bytes) -> str:
    return f"data:image/png;base64,{base64_of(image)}"


class _Allowance:
    def __init__(self) -> None:
        self._images = MOST_IMAGES
        self._bytes = MOST_BYTES

    def spend(self, message: Message | ToolResult) -> Message | ToolResult:
        parts: list[Part] = []
        for part in message.parts:
            if isinstance(part, str) or not (obstacle := self._take(part)):
                parts.append(part)
            elif isinstance(message, ToolResult):
                parts.append(f"[A plot is not shown: {obstacle}.]")
            else:
                raise ProviderError(f"An image cannot be sent to the model: {obstacle}.")
        return replace(message, parts=tuple(parts))

    def _take(self, image: bytes) -> str | None:
        """Count the image against the allowance, or say why it does not fit."""
        if not _is_small_png(image):
            return "it is too large, or not a PNG image"
        if not self._images or len(image) > self._bytes:
            return "this conversation has no room for more"
        self._images -= 1
        self._bytes -= len(image)
        return None


def _is_small_png(image: bytes) -> bool:
    if not image.startswith(_PNG_START) or not 24 <= len(image) <= MOST_BYTES_EACH:
        return False
    return all(0 < side <= LONGEST_SIDE for side in struct.unpack(">II", image[16:24]))
