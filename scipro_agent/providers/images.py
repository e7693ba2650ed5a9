"""Keeping a conversation's plots within the limits of every provider.

One allowance serves all of them, so that every model sees as much as the next. It is spent from
the first plot on: history is append-only, so an old plot can never make way for a new one.
"""

import base64
import struct
from dataclasses import replace

from scipro_agent.providers.protocol import Conversation, Exchange, ToolResult

MOST_IMAGES = 100
# Base64 adds a third: these come to 16 MB a request and 5 MB an image.
MOST_BYTES = 12_000_000
MOST_BYTES_EACH = 3_750_000
LONGEST_SIDE = 2000

_PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"


def within_limits(conversation: Conversation) -> Conversation:
    """The same conversation, with a note in place of each plot that cannot be sent."""
    allowance = _Allowance()
    exchanges = [
        Exchange(exchange.reply, tuple(map(allowance.spend, exchange.results)))
        for exchange in conversation.exchanges
    ]
    return replace(conversation, exchanges=exchanges)


def base64_of(image: bytes) -> str:
    return base64.b64encode(image).decode()


def data_url(image: bytes) -> str:
    return f"data:image/png;base64,{base64_of(image)}"


class _Allowance:
    def __init__(self) -> None:
        self._images = MOST_IMAGES
        self._bytes = MOST_BYTES

    def spend(self, result: ToolResult) -> ToolResult:
        kept, notes = [], []
        for image in result.images:
            if not _is_small_png(image):
                notes.append("[A plot is not shown: it is too large, or not a PNG image.]")
            elif not self._images or len(image) > self._bytes:
                notes.append("[A plot is not shown: this conversation has no room for more.]")
            else:
                kept.append(image)
                self._images -= 1
                self._bytes -= len(image)
        return ToolResult(result.call_id, "\n".join([result.text, *notes]), tuple(kept))


def _is_small_png(image: bytes) -> bool:
    if not image.startswith(_PNG_START) or not 24 <= len(image) <= MOST_BYTES_EACH:
        return False
    return all(0 < side <= LONGEST_SIDE for side in struct.unpack(">II", image[16:24]))
