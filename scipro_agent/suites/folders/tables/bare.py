"""Equal lines of bare numbers, which a JSON parser reads in half of NumPy's time."""

import struct

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from scipro_agent.suites.folders.tables.cells import Dialect

_CHARACTERS_AT_A_TIME = 200_000


def parse_bare(
    text: str, dialect: Dialect, width: int, start: int = 0
) -> NDArray[np.float64] | None:
    """The lines from `start` on, if each holds `width` finite numbers and nothing else."""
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
        marks = lines.translate(None, b"0123456789eE+-" + decimal) + b"\n"
        if marks != skeleton * (len(marks) // len(skeleton)):
            return None
        try:
            numbers = from_json(b"[%b]" % lines.translate(as_json))
            blocks.append(struct.pack(f"{len(marks)}d", *numbers))  # twice as fast as np.array
        except (ValueError, OverflowError, struct.error):
            return None
        start = end
    grid = np.frombuffer(b"".join(blocks)).reshape(-1, width)
    return grid if np.isfinite(grid).all() else None
