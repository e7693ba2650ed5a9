"""Equal lines of bare numbers, which a JSON parser reads in half of NumPy's time."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from scipro_agent.suites.folders.tables.cells import Dialect

_CHARACTERS_AT_A_TIME = 200_000


def parse_bare(
    text: str, dialect: Dialect, width: int, start: int = 0
) -> NDArray[np.float64] | None:
    """The lines from `start` on, if each holds `width` finite or missing numbers, and no more."""
    separator, decimal = dialect.separator.encode(), dialect.decimal.encode()
    if dialect.odd_column is not None or dialect.asides or separator == decimal:
        return None
    as_json = bytes.maketrans(separator + b"\n" + decimal, b",,.")
    skeleton, blocks = separator * (width - 1) + b"\n", []
    while start < len(text):
        end = text.find("\n", start + _CHARACTERS_AT_A_TIME) + 1 or len(text)
        lines = text[start:end].encode()
        lines = lines.replace(b"\r\n", b"\n") if b"\r" in lines else lines
        lines = lines.rstrip(b"\n") if end == len(text) else lines[:-1]
        marks = lines.translate(None, b"0123456789eE+-Nna" + decimal) + b"\n"
        if marks != skeleton * (len(marks) // len(skeleton)):
            return None
        try:
            numbers = _numbers(lines.translate(as_json), has_gaps=separator != b" ")
            blocks.append(struct.pack(f"{len(marks)}d", *numbers))  # twice as fast as np.array
        except (ValueError, OverflowError, struct.error):
            return None
        start = end
    grid = np.frombuffer(b"".join(blocks)).reshape(-1, width)
    return None if np.isinf(grid).any() else grid


def _numbers(cells: bytes, *, has_gaps: bool) -> Any:
    """With `has_gaps`, an empty cell is NaN. The first try spares most files the replacing."""
    try:
        return from_json(b"[%b]" % cells)
    except ValueError:
        cells = b",%b," % cells.replace(b"nan", b"NaN")
        for _ in range(2 * has_gaps):  # twice, as neighbours share a comma
            cells = cells.replace(b",,", b",NaN,")
        return from_json(b"[%b]" % cells[1:-1])
