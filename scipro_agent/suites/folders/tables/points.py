"""Files with one line for each point: a curve in two columns, or pixels in three."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import Unreadable, quoted
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables.cells import is_number
from scipro_agent.suites.folders.tables.labels import as_one_name, column_names, tidy_label
from scipro_agent.suites.folders.tables.sequences import first_repeat, is_steady
from scipro_agent.suites.folders.tables.sheet import Sheet
from scipro_agent.suites.table import Table

Array = NDArray[np.float64]

PICK_COLUMNS = (
    'Or pick columns by their headings in question.toml: axes = ["x", "y"] for a curve, and '
    "three for a list of pixels."
)


def gather_points(sheet: Sheet, width: int, found: Findings) -> Table:
    sheet = _without_numbered_header(sheet, found)
    return _curve(sheet, found) if width == 2 else _pixel_list(sheet, found)


def refuse_a_spoilt_first_point(sheet: Sheet) -> None:
    """Under the names of a narrow file, it would pass for one more line of the header."""
    if len(sheet.above) < 2:
        return
    names, last = (line.cells for line in sheet.above[-2:])
    are_names = all(tidy_label(cell) and not is_number(cell) for cell in names)
    if are_names and len(names) == len(last) > 1 and all(map(is_number, last[1:])):
        raise Unreadable(f"{quoted(last[0])} is not an axis value.", sheet.above[-1].number)


def _without_numbered_header(sheet: Sheet, found: Findings) -> Sheet:
    """pandas heads nameless columns 0, 1 and 2, which could pass for a point."""
    axis = sheet.grid[:, 0]
    if sheet.above or sheet.first.cells not in (["0", "1"], ["0", "1", "2"]):
        return sheet
    # Data go on in even steps, or in a list of pixels with the same value.
    is_data = len(axis) < 4 or abs(axis[2] - 2 * axis[1]) <= abs(axis[1]) / 10
    taken = "data, and not for a header" if is_data else "a header, and not for data"
    found.warnings.append(f"line {sheet.first.number} was taken for {taken}")
    return sheet if is_data else sheet.without_first_line()


def _curve(sheet: Sheet, found: Findings) -> Table:
    x_name, y_name = column_names(sheet.above, 2) or ["", ""]
    x, y = sheet.grid[~np.isnan(sheet.grid[:, 0])].T[:2]
    if (distinct := len(np.unique(x))) < len(x) / 4:
        raise Unreadable(
            f"its {len(x)} points have only {distinct} values of x, which is no curve. "
            "A list of pixels needs three columns."
        )
    if distinct < len(x):
        found.warnings.append(f"its {len(x)} points have only {distinct} values of x")
    if is_steady(y) and not is_steady(x) and len(x) > 5:
        found.warnings.append(
            "its second column looks like the axis, but the first is taken for it. To swap them, "
            'name them in question.toml, the axis first: axes = ["…", "…"]'
        )
    return Table(x_name, y_name, x, None, y)


def _pixel_list(sheet: Sheet, found: Findings) -> Table:
    """Three columns, two of which run over a grid."""
    names = column_names(sheet.above, 3)
    filled = ~np.isnan(sheet.grid[:, :3]).all(axis=1)
    pixels, lines = [column[filled] for column in sheet.grid.T[:3]], sheet.line_numbers[filled]
    for first, second in combinations(range(3), 2):
        (rows, i), (columns, j) = _grid_axis(pixels[first]), _grid_axis(pixels[second])
        size = len(rows) * len(columns)
        if min(len(rows), len(columns)) < 2 or size >= 2 * len(lines):
            continue
        if (unplaced := np.isnan(pixels[first]) | np.isnan(pixels[second])).any():
            raise Unreadable("it lacks one of its two axis values.", int(lines[unplaced][0]))
        if repeat := first_repeat(i * len(columns) + j):
            cause = f"it gives the same pixel as line {lines[repeat[0]]}. Keep one of them."
            raise Unreadable(cause, int(lines[repeat[1]]))
        values = np.full((len(rows), len(columns)), np.nan)
        values[i, j] = pixels[3 - first - second]
        found.notes.append("gathered three columns, one line for each pixel, into a table")
        labels = [as_one_name(names[n]) if names else "" for n in (first, second)]
        return Table(labels[0], labels[1], rows, columns, values)
    raise Unreadable(
        "it has three columns, but no two of them form a grid. For a table, interpolate "
        f"the points onto a grid. {PICK_COLUMNS}",
        sheet.first.number,
    )


def _grid_axis(values: Array) -> tuple[Array, NDArray[np.intp]]:
    """The distinct values, in the direction that the file runs, and the place of each pixel."""
    axis = np.unique(values)
    places = np.searchsorted(axis, values)
    steps = np.diff(places)
    if places[0] > places[-1] and (steps == -1).sum() > np.count_nonzero(steps) / 2:
        return axis[::-1], len(axis) - 1 - places
    return axis, places
