"""Which columns hold the data: those that are named, all but the remarks, or two long lines."""

import re
from collections.abc import Sequence
from itertools import islice

from scipro_agent.suites.folders.files import MAX_TITLE_LINES, split_lines
from scipro_agent.suites.folders.tables.cells import (
    SEPARATORS,
    Dialect,
    count_numbers,
    find_separator,
    is_missing,
    is_number,
)

Row = Sequence[str]

_REMARK = re.compile(r"(?i)(?<![a-z])(err(ors?)?|uncertaint\w+|st\.?d(ev)?|notes?|comments?)\b")


def named_columns(text: str, names: Sequence[str]) -> str | None:
    """The text with only these columns, on the same line numbers, if a header has the names.

    Two of a list of pixels' three columns are its axes, and no curve.
    """
    lines = split_lines(text)
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for dialect in map(Dialect, SEPARATORS) if all(name in line for name in names) else ():
            header = [cell.strip() for cell in dialect.split(line.lstrip("# "))]
            if set(names) <= set(header):
                places = list(map(header.index, names))
                rows = [dialect.split(line) + [""] * len(header) for line in lines[index + 1 :]]
                if len(names) == 2 and len(header) > 2 and _is_grid(rows, places):
                    return None
                picked = ("\t".join(row[place] for place in places) for row in rows)
                return "\n" * (index + 1) + "\n".join(picked)
    return None


def _is_grid(rows: Sequence[Row], places: Sequence[int]) -> bool:
    return all(2 * len({row[place] for row in rows}) <= len(rows) for place in places)


def curve_in_two_lines(text: str) -> str | None:
    """As two columns, a curve that was saved as a line of x and a line of y."""
    found = list(islice(re.finditer(r"[^\r\n]+", text), 10))
    lines = [match[0] for match in found if match[0].strip() and not match[0].startswith("#")]
    if len(found) == 10 or len(lines) != 2 or not (separator := find_separator(lines)):
        return None
    x, y = map(Dialect(separator).split, lines)
    if len(x) != len(y) or count_numbers(x[:10]) < 4 or is_number(x[0]) != is_number(y[0]):
        return None
    return "\n".join(map("\t".join, zip(x, y, strict=True)))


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
