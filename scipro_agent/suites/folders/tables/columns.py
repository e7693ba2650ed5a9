"""Which columns hold the data: all but the remarks, or two long lines."""

import re
from collections.abc import Sequence
from itertools import islice

from scipro_agent.suites.folders.tables.cells import (
    Dialect,
    count_numbers,
    find_separator,
    is_missing,
    is_number,
)

Row = Sequence[str]

_REMARK = re.compile(r"(?i)(?<![a-z])(err(ors?)?|uncertaint\w+|st\.?d(ev)?|notes?|comments?)\b")


def curve_in_two_lines(text: str) -> str | None:
    """As two columns, a curve that was saved as a line of x and a line of y."""
    found = list(islice(re.finditer(r"[^\r\n]+", text), 10))
    lines = [match[0] for match in found if match[0].strip() and not match[0].startswith("#")]
    if len(found) == 10 or len(lines) != 2 or not (separator := find_separator(lines)):
        return None
    x, y = map(Dialect(separator).split, lines)
    if len(x) != len(y) or count_numbers(x[:10]) < 4 or is_number(x[0]) != is_number(y[0]):
        return None
    return "\n".join(Dialect(separator).join(point) for point in zip(x, y, strict=True))


def data_width(headings: Sequence[Row], sample: Sequence[Row]) -> int | None:
    """How many columns come before any notes, error bars or totals. None if there are none."""
    full = max(map(len, sample), default=0)
    headings = [row for row in headings if len(row) >= full]
    width = full
    while width > 2 and headings and _is_aside(width - 1, headings, sample):
        width -= 1
    if width == full:  # lines without a note may end before its column
        return width if any(_heads_an_aside(row, width) for row in headings) else None
    return width if any(cell.strip() for row in headings for cell in row[width:full]) else None


def _is_aside(index: int, headings: Sequence[Row], sample: Sequence[Row]) -> bool:
    if any(_heads_an_aside(row, index) for row in headings):
        return True
    return not any(is_number(row[index]) for row in (*headings, *sample) if len(row) > index)


def _heads_an_aside(row: Row, index: int) -> bool:
    """A word for remarks, or any word at the end of a column axis."""
    if index >= len(row) or is_missing(row[index]):
        return False
    ends_an_axis = count_numbers(row[1:index]) > max(2, index // 2)
    return bool(_REMARK.search(row[index]) or (ends_an_axis and re.fullmatch(r"\D+", row[index])))
