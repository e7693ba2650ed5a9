"""Whether 1,234 is a little over one or over a thousand."""

import re
from collections.abc import Sequence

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
    separator: str,
    axis_column: int,
) -> Dialect:
    """The data's mark, and the row axis's: a spreadsheet may hold that as text from elsewhere."""
    plain, text = Dialect(separator), "\n".join(body)
    if separator == ",":  # only between quotes can a comma be part of a number
        text = " ".join(text.split('"')[1::2])
    if "," not in text and separator != ";":
        return plain
    rows = [plain.split(line) for line in probes(body)]
    axis = "\t".join(cell for row in rows for cell in row[: axis_column + 1])
    data = "\t".join(cell for row in rows for cell in row[axis_column + 1 :])
    evidence = data, text, axis, "\t".join(filter(is_number, headings))
    decimal = next(filter(None, map(sure_decimal, evidence)), None)
    if decimal is None:
        # Only where semicolons part the cells is a point likely to be grouping thousands.
        _refuse_doubt(body, line_numbers, plain, ",." if separator == ";" else ",")
        return plain
    grouping, of_axis = GROUPING[decimal], sure_decimal(axis)
    if of_axis is None and grouping in axis and grouping not in data:
        _refuse_doubt(body, line_numbers, plain, grouping)
    return Dialect(separator, decimal, axis_column if of_axis == grouping else None)


def _refuse_doubt(
    body: Sequence[str], line_numbers: NDArray[np.int64], plain: Dialect, marks: str
) -> None:
    for number, line in zip(line_numbers, body, strict=True):
        for cell in plain.split(line) if any(mark in line for mark in marks) else ():
            if any(mark in cell for mark in marks) and is_number(cell):
                raise Unreadable(
                    f"the mark in {quoted(cell.strip())} could be a decimal mark or could group "
                    'thousands. Put decimal = "," or decimal = "." at the top of question.toml.',
                    int(number),
                )
