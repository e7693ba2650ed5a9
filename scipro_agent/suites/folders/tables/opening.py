"""A shortcut for a million short lines, which mostly go on as they begin."""

from dataclasses import replace

import numpy as np

from scipro_agent.suites.folders import files
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables.bare import parse_bare
from scipro_agent.suites.folders.tables.cells import Decimal, Dialect
from scipro_agent.suites.folders.tables.decimals import sure_decimal
from scipro_agent.suites.folders.tables.sheet import Sheet, parse_sheet

_CHARACTERS = 200_000
_FEWEST_LINES = 1_000


def parse_by_its_opening(text: str, decimal: Decimal | None, found: Findings) -> Sheet | None:
    """What `parse_sheet` gives, if the opening settles the form and only bare numbers follow."""
    opening, remarks = text[: text.find("\n", _CHARACTERS) + 1], Findings()
    if opening.count("\n") < _FEWEST_LINES:
        return None
    try:
        sheet = parse_sheet(opening, decimal, remarks)
    except files.Unreadable:
        return None
    width = sheet.grid.shape[1]
    if not _is_settled(sheet, files.split_lines(opening)[:-1]):
        return None
    rest = parse_bare(text, sheet.dialect, width, len(opening))
    if rest is None or (height := len(sheet.grid) + len(rest)) * width > files.MAX_CELLS:
        return None
    if np.isnan(rest[:, 0]).any():  # such lines may be gaps, and no data
        return None
    found.notes += remarks.notes
    after = sheet.line_numbers[-1] + 1
    return replace(
        sheet,
        # Kept column by column, since NumPy is slow along short lines.
        grid=np.concatenate([sheet.grid.T, rest.T], axis=1, out=np.empty((width, height))).T,
        line_numbers=np.append(sheet.line_numbers, np.arange(len(rest)) + after),
        lengths=np.append(sheet.lengths, np.full(len(rest), width)),
    )


def _is_settled(sheet: Sheet, lines: list[str]) -> bool:
    """Whether the data run on to the last line, with no margin and a sure decimal mark."""
    dialect, start = sheet.dialect, sheet.first.number - 1
    if sheet.line_numbers[-1] != len(lines) or len(dialect.split(lines[-1])) != sheet.grid.shape[1]:
        return False
    above, body = (sure_decimal("\n".join(part)) for part in (lines[:start], lines[start:]))
    return dialect == Dialect(",") or (body == dialect.decimal and above in (None, body))
