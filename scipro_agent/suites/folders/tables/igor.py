"""Igor Text (.itx): waves between BEGIN and END, with their axes in SetScale commands."""

import re

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import Unreadable, split_lines
from scipro_agent.suites.folders.tables.cells import Dialect
from scipro_agent.suites.folders.tables.labels import tidy_label
from scipro_agent.suites.table import Table


def is_igor_text(text: str) -> bool:
    return bool(re.match(r"IGOR[ \t]*[\r\n]", text))


def parse_igor(text: str) -> Table:
    """One wave of one or two dimensions, or a pair of waves that make a curve."""
    lines = [line.strip() for line in split_lines(text)]
    declared = [line for line in lines if line.startswith("WAVES")]
    if len(declared) != 1 or "BEGIN" not in lines or "END" not in lines:
        raise Unreadable("it needs exactly one WAVES line, with BEGIN and END. Save one wave.")
    begin, end = lines.index("BEGIN") + 1, lines.index("END")
    grid = _numbers(lines, begin, end)
    commands = "\n".join(line for line in lines[:begin] + lines[end:] if line.startswith("X "))
    flags, *names = re.findall(r"WAVES(?:/\w(?:=\([^)]*\)|=\w+)?)*|'[^']*'|[^\s,]+", declared[0])
    names = [tidy_label(name.strip("'")) for name in names]
    shape = re.search(r"/N=\(([^)]*,[^)]*)\)", flags)
    if shape and shape[1].replace(" ", "") == f"{grid.shape[0]},{grid.shape[1]}":
        row_label, rows = _scale(commands, "x", grid.shape[0])
        column_label, columns = _scale(commands, "y", grid.shape[1])
        return Table(row_label, column_label, rows, columns, grid)
    if not shape and len(names) == grid.shape[1] == 1:
        row_label, rows = _scale(commands, "x", len(grid))
        return Table(row_label, names[0], rows, None, grid[:, 0])
    if not shape and len(names) == grid.shape[1] == 2 and not np.isnan(grid[:, 0]).any():
        return Table(names[0], names[1], grid[:, 0], None, grid[:, 1])
    raise Unreadable("its numbers are not one table or one curve of the declared size.", begin)


def _numbers(lines: list[str], begin: int, end: int) -> NDArray[np.float64]:
    rows: list[NDArray[np.float64]] = []
    for number, line in enumerate(lines[begin:end], start=begin + 1):
        if line:
            rows.append(np.array(Dialect(" ").numbers(line.split(), number)))
            if len(rows[-1]) != len(rows[0]) or np.isinf(rows[-1]).any():
                raise Unreadable(f"it does not hold {len(rows[0])} finite numbers.", number)
    if len(rows) < 2:
        raise Unreadable("it needs at least two lines of data.", begin)
    return np.array(rows)


def _scale(commands: str, dimension: str, size: int) -> tuple[str, NDArray[np.float64]]:
    number = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*"
    match = re.search(rf'SetScale\s*(/[PI])?\s+{dimension},?{number},{number},\s*"(.*?)"', commands)
    if not match:
        raise Unreadable(f"no SetScale command gives its {dimension} axis. Set the wave's scaling.")
    flag, first, second, unit = match[1], float(match[2]), float(match[3]), tidy_label(match[4])
    if flag == "/P":
        axis = first + second * np.arange(size)
    else:
        axis = np.linspace(first, second, size, endpoint=flag == "/I")
    if not (np.abs(np.diff(axis)) > 0).all():
        raise Unreadable(f"the step of its {dimension} axis is zero. Set the wave's scaling.")
    # Igor has one text for an axis. It is mostly a bare unit, and sometimes a whole label.
    label = unit if not unit or re.search(r"[ (\[]", unit) else f"{dimension} ({unit})"
    return label, axis.round(12 - int(np.ceil(np.log10(np.abs(axis).max()))))
