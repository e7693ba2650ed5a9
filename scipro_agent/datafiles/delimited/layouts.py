"""What a block of numbers is: a table with two axes, a list of pixels, or a curve."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, takewhile

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.delimited.block import REMARK, Block, TextLine
from scipro_agent.datafiles.delimited.cells import (
    Dialect,
    count_numbers,
    is_missing,
    is_number,
    sure_decimal,
)
from scipro_agent.datafiles.delimited.headings import bare_axis, column_names, table_labels
from scipro_agent.datafiles.findings import Findings, Unreadable, quoted
from scipro_agent.datafiles.labels import as_one_name, bracketed, tidy_label
from scipro_agent.datafiles.scan import Array, Axis, Scan
from scipro_agent.datafiles.sweeps import counts_up, first_repeat, is_steady

_PICK_COLUMNS = (
    'Or pick columns by their headings in question.toml: axes = ["x", "y"] for a curve, and '
    "three for a list of pixels."
)
_NO_COLUMN_AXIS = (
    "no column axis was found. Begin the table with a line that holds a corner label, such as "
    f"'Energy (eV) / Momentum (1/Å)', and then one number for each column. {_PICK_COLUMNS}"
)


def interpret(block: Block, found: Findings, *, has_errors: bool) -> Scan:
    """The scan that the block lays out. A name that the file does not give is ""."""
    block = _without_index_column(block, found)
    width = _used_width(block.grid)
    if width < 2 or len(block.grid) < 2:
        raise Unreadable("it needs at least two lines of data, each with an axis value and more.")
    if width <= 3:
        _refuse_a_spoilt_first_point(block)
    block, column_label = _with_bare_axis(block)
    header = _axis_line(block, width)
    if header is None and width <= 3:
        _check_lines(block, width)
        block = _without_numbered_header(block, found)
        return _curve(block) if width == 2 else _three_columns(block, found, has_errors)
    if header is None:
        header, block = _promote_first_line(block)
    return _matrix(block, header, column_label)


def _used_width(grid: Array) -> int:
    return int(np.flatnonzero(~np.isnan(grid).all(axis=0)).max(initial=-1)) + 1


def _without_index_column(block: Block, found: Findings) -> Block:
    """pandas and R number the rows, in a first column that has no name."""
    header = block.above[-1].cells if block.above else []
    if len(header) < 3 or is_number(header[1]) or not tidy_label(header[1]):
        return block
    is_nameless = re.fullmatch(r"|index|idx|row|no\.?|point", tidy_label(header[0]).lower())
    if not (is_nameless and _used_width(block.grid) > 2 and counts_up(block.grid[:, 0])):
        return block
    found.notes.append("left out the first column, which only numbers the lines")
    above = [line._replace(cells=line.cells[1:] or [""]) for line in block.above]
    return replace(block, above=above, grid=block.grid[:, 1:], lengths=block.lengths - 1)


def _with_bare_axis(block: Block) -> tuple[Block, str]:
    """Where each value of the column axis carries a name or a unit, the two apart."""
    for line in block.above[-3:]:
        if len(line.cells) >= block.grid.shape[1] and (bare := bare_axis(line)):
            above = [bare[0] if other is line else other for other in block.above]
            return replace(block, above=above), bare[1]
    return block, ""


def _axis_line(block: Block, width: int) -> TextLine | None:
    """The line above the data that holds the column axis, if there is one."""
    nearest = block.above[-1:] if width <= 3 else block.above[-4:]
    lines = [line for line in nearest if count_numbers(line.cells) >= max(2, width // 2)]
    if width > 6 and len(lines) > 1 and not _numbers_the_columns(lines[-2]):
        raise Unreadable(
            f"both this line and line {lines[-2].number} could be the column axis. Keep one, or "
            "correct this line's first cell if it is data.",
            lines[-1].number,
        )
    return lines[-1] if lines else None


def _numbers_the_columns(line: TextLine) -> bool:
    numbers = [cell.strip() for cell in line.cells if is_number(cell)]
    return any(numbers == [str(n + first) for n in range(len(numbers))] for first in (0, 1))


def _check_lines(block: Block, width: int) -> None:
    """Refuse a line that lacks its axis value, or whose cells may have shifted."""
    has_data = ~np.isnan(block.grid[:, 1:]).all(axis=1)
    if (nameless := np.isnan(block.grid[:, 0]) & has_data).any():
        line = int(block.line_numbers[nameless][0])
        raise Unreadable("it holds data but no axis value. Fill in its first cell.", line)
    if (short := (block.lengths < width) & has_data).any():
        # The odd one out may be the long line.
        is_long = short.sum() > has_data.sum() / 2
        index = int(np.argmax(block.lengths >= width if is_long else short))
        usual = int(np.median(block.lengths)) if is_long else width
        raise Unreadable(
            f"it has {block.lengths[index]} cells where other lines have {usual}. "
            "Give every line the same number; a cell may be empty.",
            int(block.line_numbers[index]),
        )


def _promote_first_line(block: Block) -> tuple[TextLine, Block]:
    """Take the first line of numbers for the column axis, if it cannot be a line of data."""
    line, top = block.first, block.grid[0]
    rest = block.without_first_line()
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


def _matrix(block: Block, header: TextLine, column_label: str) -> Scan:
    width = _used_width(block.grid)
    _check_lines(block, width)
    corner, columns = _column_axis(block, header, width)
    below = [line for line in block.above if line.number > header.number]
    for line in below:
        if count_numbers(line.cells) > 1:
            raise Unreadable("it is neither a heading nor a whole line of data.", line.number)
    above = [line for line in block.above if line.number < header.number]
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
    rows, values = block.grid[:, 0], block.grid[:, 1 : len(columns) + 1]
    down, across = ~np.isnan(rows), ~np.isnan(columns)
    if not (down.all() and across.all()):
        values = values[np.ix_(down, across)]
    axes = (
        Axis(labels[0], rows[down], block.line_numbers[down]),
        Axis(labels[1], columns[across], np.full(across.sum(), header.number)),
    )
    return Scan(axes, values)


def _column_axis(block: Block, header: TextLine, width: int) -> tuple[str, Array]:
    """The corner's text, and the value over each column of data (NaN over an empty one)."""
    cells = header.cells
    if block.dialect.separator == " " and len(cells) > width and not is_number(cells[-width]):
        words = cells[: 1 - width]
    else:
        words = list(takewhile(lambda cell: not is_number(cell), cells)) or cells[:1]
    joint = " " if block.dialect.separator == " " else block.dialect.separator
    corner = joint.join(word for word in words if not is_missing(word))
    # A spreadsheet may hold the header as text, spelled for another locale than the data.
    numbers = [""] * len(words) + cells[len(words) :]
    decimal = sure_decimal("\t".join(numbers)) or block.dialect.decimal
    axis = np.array(Dialect(block.dialect.separator, decimal).numbers(numbers, header.number))
    has_data = ~np.isnan(block.grid[:, 1:width]).all(axis=0)
    # Separators inside an unquoted corner label push the axis to the right.
    for start in 1, len(words):
        columns = axis[start : _used_width(axis[None])]
        fits = width - 1 <= len(columns) < block.lengths.max() and np.isfinite(columns[-1])
        if fits and np.isfinite(columns[: width - 1][has_data]).all():
            return corner, columns
    raise Unreadable(
        f"it gives {np.isfinite(axis).sum()} axis values for {has_data.sum()} columns of data. "
        "Write a corner label and then one number over each column.",
        header.number,
    )


def _refuse_a_spoilt_first_point(block: Block) -> None:
    """Under the names of a narrow file, it would pass for one more line of the header."""
    if len(block.above) < 2:
        return
    names, last = (line.cells for line in block.above[-2:])
    are_names = all(tidy_label(cell) and not is_number(cell) for cell in names)
    if are_names and len(names) == len(last) > 1 and all(map(is_number, last[1:])):
        raise Unreadable(f"{quoted(last[0])} is not an axis value.", block.above[-1].number)


def _without_numbered_header(block: Block, found: Findings) -> Block:
    """pandas heads nameless columns 0, 1 and 2, which could pass for a point."""
    axis = block.grid[:, 0]
    if block.above or block.first.cells not in (["0", "1"], ["0", "1", "2"]):
        return block
    # Data go on in even steps, or in a list of pixels with the same value.
    is_data = len(axis) < 4 or abs(axis[2] - 2 * axis[1]) <= abs(axis[1]) / 10
    if is_data or not is_steady(np.unique(axis[1:])):
        taken = "data, and not for a header" if is_data else "a header, and not for data"
        found.warnings.append(f"line {block.first.number} was taken for {taken}")
    return block if is_data else block.without_first_line()


def _curve(block: Block, width: int = 2) -> Scan:
    x_name, y_name, *_ = column_names(block.above, width) or ["", ""]
    has_x = ~np.isnan(block.grid[:, 0])
    x, y = block.grid[has_x].T[:2]
    return Scan((Axis(x_name, x, block.line_numbers[has_x]),), y, y_name)


def _three_columns(block: Block, found: Findings, has_errors: bool) -> Scan:
    """A list of pixels, or a curve with the error of each point."""
    names = [as_one_name(name) for name in column_names(block.above, 3) or [""] * 3]
    filled = ~np.isnan(block.grid[:, :3]).all(axis=1)
    columns, lines = [column[filled] for column in block.grid.T[:3]], block.line_numbers[filled]
    if not has_errors and (scan := _gather_pixels(columns, names, lines)):
        found.notes.append("gathered three columns, one line for each pixel, into a table")
        return scan
    are_counting_errors = np.allclose(columns[2], np.sqrt(np.abs(columns[1])), rtol=0.02)
    is_headed_so = REMARK.search(names[2]) or re.match(r"(?i)sig(ma)?\b|esd|dy$|e$", names[2])
    if has_errors or is_headed_so or are_counting_errors:
        found.notes.append("left out the third column, which holds the errors")
        return _curve(block, 3)
    raise Unreadable(
        "it has three columns, but no two of them form a grid. For a table, interpolate the "
        f"points onto a grid. If the third holds errors, name the file .xye. {_PICK_COLUMNS}",
        block.first.number,
    )


def _gather_pixels(
    columns: Sequence[Array], names: Sequence[str], lines: NDArray[np.int64]
) -> Scan | None:
    """The table of three columns, if two of them run over a grid."""
    for first, second in combinations(range(3), 2):
        (down, i), (across, j) = _grid_axis(columns[first]), _grid_axis(columns[second])
        if min(len(down), len(across)) < 2 or len(down) * len(across) >= 2 * len(lines):
            continue
        if (unplaced := np.isnan(columns[first]) | np.isnan(columns[second])).any():
            raise Unreadable("it lacks one of its two axis values.", int(lines[unplaced][0]))
        if repeat := first_repeat(i * len(across) + j):
            cause = f"it gives the same pixel as line {lines[repeat[0]]}. Keep one of them."
            raise Unreadable(cause, int(lines[repeat[1]]))
        values = np.full((len(down), len(across)), np.nan)
        values[i, j] = columns[3 - first - second]
        return Scan((Axis(names[first], down), Axis(names[second], across)), values)
    return None


def _grid_axis(values: Array) -> tuple[Array, NDArray[np.intp]]:
    """The distinct values, in the direction that the file runs, and the place of each pixel."""
    axis = np.unique(values)
    places = np.searchsorted(axis, values)
    steps = np.diff(places)
    if places[0] > places[-1] and (steps == -1).sum() > np.count_nonzero(steps) / 2:
        return axis[::-1], len(axis) - 1 - places
    return axis, places
