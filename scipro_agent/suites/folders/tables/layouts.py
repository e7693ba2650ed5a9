"""What a block of numbers is: a table with two axes, a list of pixels, or a curve."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import Unreadable
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables.cells import Dialect, count_numbers, is_missing, is_number
from scipro_agent.suites.folders.tables.decimals import sure_decimal
from scipro_agent.suites.folders.tables.labels import bare_axis, table_labels, tidy_label
from scipro_agent.suites.folders.tables.points import (
    PICK_COLUMNS,
    gather_points,
    refuse_a_spoilt_first_point,
)
from scipro_agent.suites.folders.tables.sequences import counts_up, first_repeat, is_steady
from scipro_agent.suites.folders.tables.sheet import Line, Sheet
from scipro_agent.suites.folders.units import bracketed
from scipro_agent.suites.table import Table

Array = NDArray[np.float64]

_NO_COLUMN_AXIS = (
    "no column axis was found. Begin the table with a line that holds a corner label, such as "
    f"'Energy (eV) / Momentum (1/Å)', and then one number for each column. {PICK_COLUMNS}"
)


def interpret(sheet: Sheet, found: Findings, *, rounded_axes: bool) -> Table:
    """The table that the sheet lays out. A name that the file does not give is ""."""
    sheet = _without_index_column(sheet, found)
    width = _used_width(sheet.grid)
    if width < 2 or len(sheet.grid) < 2:
        raise Unreadable("it needs at least two lines of data, each with an axis value and more.")
    if width <= 3:
        refuse_a_spoilt_first_point(sheet)
    sheet, column_label = _with_bare_axis(sheet)
    header = _axis_line(sheet, width)
    if header is None and width <= 3:
        _check_lines(sheet, width)
        return gather_points(sheet, width, found)
    if header is None:
        header, sheet = _promote_first_line(sheet)
    table = _matrix(sheet, header, column_label)
    if not rounded_axes:
        _refuse_repeats(table, sheet, header)
    return table


def _used_width(grid: Array) -> int:
    return int(np.flatnonzero(~np.isnan(grid).all(axis=0)).max(initial=-1)) + 1


def _without_index_column(sheet: Sheet, found: Findings) -> Sheet:
    """pandas and R number the rows, in a first column that has no name."""
    header = sheet.above[-1].cells if sheet.above else []
    if len(header) < 3 or is_number(header[1]) or not tidy_label(header[1]):
        return sheet
    is_nameless = re.fullmatch(r"|index|idx|row|no\.?|point", tidy_label(header[0]).lower())
    if not (is_nameless and _used_width(sheet.grid) > 2 and counts_up(sheet.grid[:, 0])):
        return sheet
    found.notes.append("left out the first column, which only numbers the lines")
    above = [line._replace(cells=line.cells[1:] or [""]) for line in sheet.above]
    return replace(sheet, above=above, grid=sheet.grid[:, 1:], lengths=sheet.lengths - 1)


def _with_bare_axis(sheet: Sheet) -> tuple[Sheet, str]:
    """Where each value of the column axis carries a name or a unit, the two apart."""
    for line in sheet.above[-3:]:
        if len(line.cells) >= sheet.grid.shape[1] and (bare := bare_axis(line)):
            above = [bare[0] if other is line else other for other in sheet.above]
            return replace(sheet, above=above), bare[1]
    return sheet, ""


def _axis_line(sheet: Sheet, width: int) -> Line | None:
    """The line above the data that holds the column axis, if there is one."""
    nearest = sheet.above[-1:] if width <= 3 else sheet.above[-4:]
    lines = [line for line in nearest if count_numbers(line.cells) >= max(2, width // 2)]
    if width > 6 and len(lines) > 1 and not _numbers_the_columns(lines[-2]):
        raise Unreadable(
            f"both this line and line {lines[-2].number} could be the column axis. Keep one, or "
            "correct this line's first cell if it is data.",
            lines[-1].number,
        )
    return lines[-1] if lines else None


def _numbers_the_columns(line: Line) -> bool:
    numbers = [cell.strip() for cell in line.cells if is_number(cell)]
    return any(numbers == [str(n + first) for n in range(len(numbers))] for first in (0, 1))


def _check_lines(sheet: Sheet, width: int) -> None:
    """Refuse a line that lacks its axis value, or whose cells may have shifted."""
    has_data = ~np.isnan(sheet.grid[:, 1:]).all(axis=1)
    if (nameless := np.isnan(sheet.grid[:, 0]) & has_data).any():
        line = int(sheet.line_numbers[nameless][0])
        raise Unreadable("it holds data but no axis value. Fill in its first cell.", line)
    if (short := (sheet.lengths < width) & has_data).any():
        # The odd one out may be the long line.
        is_long = short.sum() > has_data.sum() / 2
        index = int(np.argmax(sheet.lengths >= width if is_long else short))
        usual = int(np.median(sheet.lengths)) if is_long else width
        raise Unreadable(
            f"it has {sheet.lengths[index]} cells where other lines have {usual}. "
            "Give every line the same number; a cell may be empty.",
            int(sheet.line_numbers[index]),
        )


def _promote_first_line(sheet: Sheet) -> tuple[Line, Sheet]:
    """Take the first line of numbers for the column axis, if it cannot be a line of data."""
    line, top = sheet.first, sheet.grid[0]
    rest = sheet.without_first_line()
    width = _used_width(rest.grid)
    has_corner = _used_width(top[None]) >= width
    is_axis = is_steady(top[has_corner : _used_width(top[None])])
    # The corner is 0 by custom, or in gnuplot's form the number of columns.
    is_corner = top[0] in (0, -1, width - 1)
    # A few curves side by side may start at 0 too, and in order by chance or by their offsets.
    could_be_data = width <= 6 or is_steady(rest.grid[0, 1:width])
    if not is_axis or (has_corner and (could_be_data or not is_corner)):
        raise Unreadable(_NO_COLUMN_AXIS, line.number)
    return line._replace(cells=["", *line.cells[has_corner:]]), rest


def _matrix(sheet: Sheet, header: Line, column_label: str) -> Table:
    width = _used_width(sheet.grid)
    _check_lines(sheet, width)
    corner, columns = _column_axis(sheet, header, width)
    below = [line for line in sheet.above if line.number > header.number]
    for line in below:
        if count_numbers(line.cells) > 1:
            raise Unreadable("it is neither a heading nor a whole line of data.", line.number)
    above = [line for line in sheet.above if line.number < header.number]
    row_label, in_corner = table_labels(corner, above, below, len(columns) + 1)
    if in_corner and (unit := bracketed(column_label)) and not bracketed(in_corner):
        in_corner += f" ({unit})"
    labels = row_label, in_corner or column_label
    if not any(labels) and counts_up(columns):
        raise Unreadable(
            "these look like the columns' numbers, not an axis. Write the axis values here, or "
            "name the axes in the corner, as in 'Row / Column'.",
            header.number,
        )
    rows = sheet.grid[:, 0]
    table = Table(*labels, rows, columns, sheet.grid[:, 1 : len(columns) + 1])
    return table.taken(np.flatnonzero(~np.isnan(rows)), np.flatnonzero(~np.isnan(columns)))


def _column_axis(sheet: Sheet, header: Line, width: int) -> tuple[str, Array]:
    """The corner's text, and the value over each column of data (NaN over an empty one)."""
    cells = header.cells
    if sheet.dialect.separator == " " and len(cells) > width and not is_number(cells[-width]):
        words = cells[: 1 - width]
    else:
        words = list(takewhile(lambda cell: not is_number(cell), cells)) or cells[:1]
    joint = " " if sheet.dialect.separator == " " else sheet.dialect.separator
    corner = joint.join(word for word in words if not is_missing(word))
    # A spreadsheet may hold the header as text, spelled for another locale than the data.
    numbers = [""] * len(words) + cells[len(words) :]
    decimal = sure_decimal("\t".join(numbers)) or sheet.dialect.decimal
    axis = np.array(Dialect(sheet.dialect.separator, decimal).numbers(numbers, header.number))
    has_data = ~np.isnan(sheet.grid[:, 1:width]).all(axis=0)
    # Separators inside an unquoted corner label push the axis to the right.
    for start in 1, len(words):
        columns = axis[start : _used_width(axis[None])]
        fits = width - 1 <= len(columns) < sheet.lengths.max() and np.isfinite(columns[-1])
        if fits and np.isfinite(columns[: width - 1][has_data]).all():
            return corner, columns
    raise Unreadable(
        f"it gives {np.isfinite(axis).sum()} axis values for {has_data.sum()} columns of data. "
        "Write a corner label and then one number over each column.",
        header.number,
    )


def _refuse_repeats(table: Table, sheet: Sheet, header: Line) -> None:
    remedy = "Remove one, or save the axis with more digits."
    if repeat := first_repeat(sheet.grid[:, 0]):
        earlier, later = sheet.line_numbers[list(repeat)].tolist()
        value = sheet.grid[repeat[0], 0]
        raise Unreadable(f"line {earlier} has the axis value {value:g} too. {remedy}", later)
    if table.columns is not None and (repeat := first_repeat(table.columns)):
        cause = f"two columns have the axis value {table.columns[repeat[0]]:g}. {remedy}"
        raise Unreadable(cause, header.number)
