"""Whether 1,234 is a little over one or over a thousand."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import Unreadable, quoted
from scipro_agent.suites.folders.tables.cells import GROUPING, Decimal, Dialect, is_number, probes

# A mark that cannot be grouping thousands. Each pattern starts with its mark, which scans fast.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"\{mark}(?=\d)(?:(?!\d{{3}}(?![\deE]))|(?<!\d.)|(?<=\d{{4}}.)|(?<=0.)(?<!\d0.)"
        rf"|(?<=[{other}']\d{{3}}.))"
    )
    for mark, other in GROUPING.items()
}


def sure_decimal(text: str) -> Decimal | None:
    """The decimal mark, where some number in `text` leaves no doubt. The first such one decides."""
    found = {
        mark: match.start()
        for mark in GROUPING
        if mark in text and (match := _SURELY_DECIMAL[mark].search(text))
    }
    return min(found, key=found.__getitem__, default=None)


def find_decimal_marks(
    body: Sequence[str],
    line_numbers: NDArray[np.int64],
    headings: Sequence[str],
    plain: Dialect,
    axis_column: int,
) -> Dialect:
    """The data's mark, and the row axis's: a spreadsheet may hold that as text from elsewhere."""
    of_header = sure_decimal("\t".join(filter(is_number, headings)))
    # Between commas, a comma can be part of a number only in quotes.
    sign = '"' if plain.separator == "," else ","
    if plain.separator != ";" and of_header != "," and not any(sign in line for line in body):
        if plain.separator != "," and not of_header and _has_points_from_a_thousand(body, plain):
            _refuse_doubt(body, line_numbers, plain, ".")
        return plain
    axis, data = _axis_and_data(probes(body), plain, axis_column)
    if not sure_decimal(data):
        axis, data = _axis_and_data(body, plain, axis_column)
    of_axis, of_data = sure_decimal(axis), sure_decimal(data)
    if (decimal := of_data or of_axis or of_header) is None:
        # Only where semicolons part the cells is a point likely to be grouping thousands.
        _refuse_doubt(body, line_numbers, plain, ",." if plain.separator == ";" else ",")
        return plain
    grouping = GROUPING[decimal]
    if of_axis is None and grouping in axis and grouping not in data:
        _refuse_doubt(body, line_numbers, plain, grouping)
    if of_data is None and of_header == grouping:  # the two axes disagree
        _refuse_doubt(body, line_numbers, plain, ",.", axis_column + 1)
    if of_data is None and (plain.separator, grouping) == (";", ","):
        _refuse_doubt(body, line_numbers, plain, ",", axis_column + 1)
    return replace(plain, decimal=decimal, odd_column=axis_column if of_axis == grouping else None)


def _has_points_from_a_thousand(body: Sequence[str], plain: Dialect) -> bool:
    """Whether a column goes from 998 to 1.204, as no format with three decimals would write it."""
    if "." not in (text := "\n".join(body)) or sure_decimal(text):
        return False
    columns = map("\n".join, zip_longest(*map(plain.split, body), fillvalue=""))
    return any("." in column and re.search(r"(?m)^ *-?\d{2,3} *$", column) for column in columns)


def _axis_and_data(lines: Sequence[str], plain: Dialect, axis_column: int) -> tuple[str, str]:
    axis, data = [], []
    for line in lines:
        row = plain.split(line)
        axis += row[: axis_column + 1]
        data.append("\t".join(row[axis_column + 1 :]))
    return "\t".join(axis), "\t".join(data)


def _refuse_doubt(
    body: Sequence[str], line_numbers: NDArray[np.int64], plain: Dialect, marks: str, start: int = 0
) -> None:
    for number, line in zip(line_numbers, body, strict=True):
        for cell in plain.split(line)[start:] if any(mark in line for mark in marks) else ():
            if any(mark in cell for mark in marks) and is_number(cell):
                raise Unreadable(
                    f"the mark in {quoted(cell.strip())} could be a decimal mark or could group "
                    'thousands. Put decimal = "," or decimal = "." at the top of question.toml.',
                    int(number),
                )
