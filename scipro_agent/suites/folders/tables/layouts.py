"""What a block of numbers is: a table with two axes, a list of pixels, or a curve."""

import re
from dataclasses import replace
from itertools import combinations, takewhile

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import Unreadable, quoted
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables.cells import (
    Dialect,
    count_numbers,
    is_missing,
    is_number,
)
from scipro_agent.suites.folders.tables.decimals import sure_decimal
from scipro_agent.suites.folders.tables.labels import (
    bare_axis,
    column_names,
    table_labels,
    tidy_label,
)
from scipro_agent.suites.folders.tables.sheet import Line, Sheet
from scipro_agent.suites.folders.units import bracketed
from scipro_agent.suites.table import Table

Array = NDArray[np.float64]

_PICK_COLUMNS = (
    'Or pick columns by their headings in question.toml: axes = ["x", "y"] for a curve, and '
    "three for a list of pixels."
)
_NO_COLUMN_AXIS = (
    "no column axis was found. Begin the table with a line that holds a corner label, such as "
    f"'Energy (eV) / Momentum (1/Å)', and then one number for each column. {_PICK_COLUMNS}"
)


def interpret(sheet: Sheet, found: Findings, *, rounded_axes: bool) -> Table:
    """The table that the sheet lays out. A name that the file does not give is ""."""
    sheet = _without_index_column(sheet, found)
    width = _used_width(sheet.grid)
    if width < 2 or len(sheet.grid) < 2:
        raise Unreadable("it needs at least two lines of data, each with an axis value and more.")
    if width <= 3:
        _refuse_a_spoilt_first_point(sheet)
    sheet, column_label = _with_bare_axis(sheet)
    header = _axis_line(sheet, width)
    if header is None and width <= 3:
        _check_lines(sheet, width)
        table = _curve(sheet, found) if width == 2 else _pixel_list(sheet, found)
        if table is not None:
            return table
    if header is None:
        header, sheet = _promote_first_line(sheet)
    table = _matrix(sheet, header, column_label)
    if not rounded_axes:
        _refuse_repeats(table, sheet, header)
    return table


def _used_width(grid: Array) -> int:
    return int(np.flatnonzero(~np.isnan(grid).all(axis=0)).max(initial=-1)) + 1


def _counts_up(values: Array) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _without_index_column(sheet: Sheet, found: Findings) -> Sheet:
    """pandas and R number the rows, in a first column that has no name."""
    header = sheet.above[-1].cells if sheet.above else []
    if len(header) < 3 or is_number(header[1]) or not tidy_label(header[1]):
        return sheet
    is_nameless = re.fullmatch(r"|index|idx|row|no\.?|point", tidy_label(header[0]).lower())
    if not (is_nameless and _used_width(sheet.grid) > 2 and _counts_up(sheet.grid[:, 0])):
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


def _refuse_a_spoilt_first_point(sheet: Sheet) -> None:
    """Under the names of a narrow file, it would pass for one more line of the header."""
    if len(sheet.above) < 2:
        return
    names, last = (line.cells for line in sheet.above[-2:])
    are_names = all(tidy_label(cell) and not is_number(cell) for cell in names)
    if are_names and len(names) == len(last) > 1 and all(map(is_number, last[1:])):
        raise Unreadable(f"{quoted(last[0])} is not an axis value.", sheet.above[-1].number)


def _curve(sheet: Sheet, found: Findings) -> Table:
    x_name, y_name = column_names(sheet.above, 2) or ["", ""]
    x, y = sheet.grid[~np.isnan(sheet.grid[:, 0])].T[:2]
    if (distinct := len(np.unique(x))) < len(x) / 4:
        raise Unreadable(
            f"its {len(x)} points have only {distinct} values of x, which is no curve. "
            "A list of pixels needs three columns."
        )
    if distinct < len(x):
        found.warnings.append(f"{len(x) - distinct} of its points repeat a value of x")
    if _is_steady(y) and not _is_steady(x) and len(x) > 5:
        found.warnings.append(
            "its second column looks like the axis, but the first is taken for it. To swap them, "
            'name them in question.toml, the axis first: axes = ["…", "…"]'
        )
    return Table(x_name, y_name, x, None, y)


def _is_steady(values: Array) -> bool:
    """Whether they run one way in steps of about one size, as an axis does."""
    steps = np.diff(values) * np.sign(values[-1:] - values[:1])
    return len(steps) > 0 and bool(0 < steps.max() < 3 * steps.min())


def _pixel_list(sheet: Sheet, found: Findings) -> Table | None:
    """Three columns, two of which run over a grid."""
    names = column_names(sheet.above, 3)
    filled = ~np.isnan(sheet.grid[:, :3]).all(axis=1)
    pixels, lines = sheet.grid[filled, :3], sheet.line_numbers[filled]
    for first, second in combinations(range(3), 2):
        (rows, i), (columns, j) = _grid_axis(pixels[:, first]), _grid_axis(pixels[:, second])
        size = len(rows) * len(columns)
        if min(len(rows), len(columns)) < 2 or size >= 2 * len(pixels):
            continue
        if (unplaced := np.isnan(pixels[:, [first, second]]).any(axis=1)).any():
            raise Unreadable("it lacks one of its two axis values.", int(lines[unplaced][0]))
        if repeat := _first_repeat(i * len(columns) + j):
            cause = f"it gives the same pixel as line {lines[repeat[0]]}. Keep one of them."
            raise Unreadable(cause, int(lines[repeat[1]]))
        values = np.full((len(rows), len(columns)), np.nan)
        values[i, j] = pixels[:, 3 - first - second]
        found.notes.append("gathered three columns, one line for each pixel, into a table")
        labels = [names[n].replace(" / ", "/") if names else "" for n in (first, second)]
        return Table(labels[0], labels[1], rows, columns, values)
    if names or sheet.grid[0, 0] != 0:
        raise Unreadable(
            "it has three columns, but no two of them form a grid. For a table, interpolate "
            f"the points onto a grid. {_PICK_COLUMNS}",
            sheet.first.number,
        )
    return None


def _grid_axis(values: Array) -> tuple[Array, NDArray[np.intp]]:
    """The distinct values, in the direction that the file runs, and the place of each pixel."""
    axis = np.unique(values)
    places = np.searchsorted(axis, values)
    steps = np.diff(places)
    if places[0] > places[-1] and (steps == -1).sum() > np.count_nonzero(steps) / 2:
        return axis[::-1], len(axis) - 1 - places
    return axis, places


def _first_repeat(values: Array | NDArray[np.intp]) -> tuple[int, int] | None:
    order = np.argsort(values, kind="stable")
    ties = np.flatnonzero(np.diff(values[order]) == 0)
    return (int(order[ties[0]]), int(order[ties[0] + 1])) if len(ties) else None


def _promote_first_line(sheet: Sheet) -> tuple[Line, Sheet]:
    """Take the first line of numbers for the column axis, if it cannot be a line of data."""
    line, top = sheet.first, sheet.grid[0]
    rest = replace(
        sheet, grid=sheet.grid[1:], line_numbers=sheet.line_numbers[1:], lengths=sheet.lengths[1:]
    )
    width = _used_width(rest.grid)
    has_corner = _used_width(top[None]) >= width
    is_steady = _is_steady(top[has_corner : _used_width(top[None])])
    # The corner is 0 by custom, or in gnuplot's form the number of columns.
    if not is_steady or (has_corner and top[0] not in (0, -1, width - 1)):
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
    if not any(labels) and _counts_up(columns):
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
    if repeat := _first_repeat(sheet.grid[:, 0]):
        earlier, later = sheet.line_numbers[list(repeat)].tolist()
        value = sheet.grid[repeat[0], 0]
        raise Unreadable(f"line {earlier} has the axis value {value:g} too. {remedy}", later)
    if table.columns is not None and (repeat := _first_repeat(table.columns)):
        cause = f"two columns have the axis value {table.columns[repeat[0]]:g}. {remedy}"
        raise Unreadable(cause, header.number)
