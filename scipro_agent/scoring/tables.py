"""Finding the answer in a table, where it stands beside an index, an axis or its errors."""

import re
from itertools import pairwise

from scipro_agent.scoring.tokens import Number, numbers_in, parse
from scipro_agent.scoring.units import UNIT, Unit

_TABLE = re.compile(r"(?:^[^|\n]*+\|.*+\n?){2,}+", re.MULTILINE)
_RULE = re.compile(r"[-|: ]*")
_HEADER_UNIT = re.compile(rf"(?:[(\[]|in |/ )({UNIT})")
_SIDE_HEADER = re.compile(
    r"(?i)\b(?:err|uncert|std|sigma|conf|intens|ampl|r\^?2|λ|lambda)|±|^ ?σ ?$"
)


def tables_as_lists(text: str) -> str:
    """The text with each Markdown table written as a list of rows, less its columns of errors."""
    return _TABLE.sub(lambda table: _as_list(table[0]), text)


def answer_column(rows: list[list[Number]], length: int, asked: Unit) -> list[Number] | None:
    """The one column, or row, that can be the answer."""
    if len({len(row) for row in rows}) > 1:
        return None
    across = len(rows) == 1 or (len(rows) != length and len(rows[0]) == length)
    columns = rows if across else [list(column) for column in zip(*rows, strict=True)]
    fitting = [c for c in columns if c[0].unit is None or c[0].unit.dimension == asked.dimension]
    columns = fitting or columns
    if len(columns) > 1 and _is_index(columns[0]):
        columns = columns[1:]
    if len(columns) == 2 and not across and _is_axis(columns[0]):
        columns = columns[1:]
    return columns[0] if len(columns) == 1 else None


def _as_list(table: str) -> str:
    lines = [line for line in table.split("\n") if not _RULE.fullmatch(line)]
    rows = [line.strip().strip("|").split("|") for line in lines]
    if not rows or len({len(row) for row in rows}) > 1:
        return table
    header = [""] * len(rows[0]) if any(map(_is_value, rows[0])) else rows.pop(0)
    written = []
    for row in rows:
        cells = [
            _with_unit(cell, title if title else row[0])
            for title, cell in zip(header, row, strict=True)
            if (_is_value(cell) or "..." in cell) and not _SIDE_HEADER.search(title)
        ]
        written.append(f"[{', '.join(cells)},]")
    return f"[{', '.join(written)},]\n"


def _is_value(cell: str) -> bool:
    items = parse(cell)
    return bool(items) and isinstance(items[0], Number) and len(numbers_in(items)) == 1


def _with_unit(cell: str, title: str) -> str:
    unit = _HEADER_UNIT.search(title)
    return f"[{cell}] {unit[1]}" if unit else cell


def _is_index(column: list[Number]) -> bool:
    values = [number.value for number in column]
    return values[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(values))


def _is_axis(column: list[Number]) -> bool:
    """Evenly spaced, but for rounding."""
    steps = [b.value - a.value for a, b in pairwise(column)]
    return len(steps) > 1 and all(0.6 < step / (steps[0] or 1e-300) < 1.6 for step in steps)
