"""Checking a line from the bridge before any of it reaches a model or the store."""

import base64
import io
import json
from typing import Any, get_args

from scipro_sandbox import wire
from scipro_sandbox.output import plain

from scipro_agent.sandboxes.protocol import Cell, CellOutcome, Limits, SandboxFault
from scipro_agent.sandboxes.stream import BrokenStream

_NOTES_CHARACTERS = 1000


def longest_line(limits: Limits) -> int:
    """In JSON a character takes up to twelve bytes, and quoting JSON again doubles it."""
    text = 12 * (limits.output_characters + _NOTES_CHARACTERS)
    attachments: int = wire.DATA_CHARACTERS + wire.IMAGES_PER_CELL * wire.IMAGE_BYTES
    return text + 2 * attachments


def read_cell(line: bytes, code: str, limits: Limits) -> Cell:
    """Raises BrokenStream for anything that an intact bridge would not send."""
    match _parsed(line):
        case {"fault": str(cause)}:
            raise SandboxFault(f"The sandbox failed: {plain(cause[:200])}.")
        case {
            "output": str(output),
            "outcome": outcome,
            "seconds": float(seconds),
            "images": list(images),
            "data": None | str() as data,
        } if (
            outcome in get_args(CellOutcome)
            and len(output) <= limits.output_characters + _NOTES_CHARACTERS
            and (text := plain(output)).strip()
            and 0 <= seconds < 1e9
            and len(images) <= wire.IMAGES_PER_CELL
        ):
            value = None if data is None else _parsed(data)
            return Cell(code, text, outcome, seconds, tuple(map(_png, images)), value)
    raise BrokenStream("a malformed reply")


def _parsed(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BrokenStream(f"something other than JSON: {text[:200]!r}") from error


def _png(encoded: Any) -> bytes:
    """A provider would refuse a bad picture, and the attempt would end as an error, unscored."""
    from PIL import PngImagePlugin

    try:
        png = base64.b64decode(encoded, validate=True)
        with PngImagePlugin.PngImageFile(io.BytesIO(png)) as picture:
            if len(png) > wire.IMAGE_BYTES or max(picture.size) > wire.IMAGE_PIXELS:
                raise ValueError("too large")
            picture.load()
    except Exception as error:
        raise BrokenStream("a malformed picture") from error
    return png
