"""From lines of data to an array: by a fast parser where one will do, else cell by cell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scipro_agent.suites.folders.files import MAX_CELLS, TOO_MANY_CELLS, Unreadable
from scipro_agent.suites.folders.tables.bare import parse_bare
from scipro_agent.suites.folders.tables.cells import Dialect

Array = NDArray[np.float64]
Counts = NDArray[np.int64]

_CELLS_AT_A_TIME = 50_000


def parse_grid(lines: Sequence[str], numbers: Counts, dialect: Dialect) -> tuple[Array, Counts]:
    """The numbers, padded with NaN, and how many cells each line had."""
    step = max(1, _CELLS_AT_A_TIME // len(dialect.split(lines[0])))
    grid, lengths = np.empty((len(lines), 0)), np.empty(len(lines), np.int64)
    for start in range(0, len(lines), step):
        part = slice(start, start + step)
        block, lengths[part] = _parse_block(lines[part], numbers[part], dialect, len(lines))
        if (infinite := np.isinf(block).any(axis=1)).any():
            raise Unreadable("a cell is infinite. Leave it empty.", int(numbers[part][infinite][0]))
        if (lacking := block.shape[1] - grid.shape[1]) > 0:
            grid = np.pad(grid, [(0, 0), (0, lacking)], constant_values=np.nan)
        grid[part, : block.shape[1]] = block
    return grid, lengths


def _parse_block(
    lines: Sequence[str], numbers: Counts, dialect: Dialect, height: int
) -> tuple[Array, Counts]:
    if (block := _parse_plain(lines, dialect)) is not None:
        rows, lengths = [], np.full(len(lines), block.shape[1])
    else:
        rows = [dialect.split(line) for line in lines]
        lengths = np.array([len(row) for row in rows])
    if lengths.max() * height > MAX_CELLS:
        raise Unreadable(TOO_MANY_CELLS)
    if block is None:
        block = np.full((len(rows), lengths.max()), np.nan)
        for index, (row, number) in enumerate(zip(rows, numbers.tolist(), strict=True)):
            block[index, : len(row)] = dialect.numbers(row, number)
    return block, lengths


def _parse_plain(lines: Sequence[str], dialect: Dialect) -> Array | None:
    """Lines that hold nothing more unusual than quotes, decimal commas or empty cells."""
    separator = dialect.separator
    if dialect.odd_column is not None or dialect.asides:
        return None
    text = "\n".join(lines)
    if (block := parse_bare(text, dialect, lines[0].count(separator) + 1)) is not None:
        return block
    if dialect.decimal == ",":
        if separator == "," or "." in text:
            return None
        lines = text.replace(",", ".").split("\n")
    block = _load(lines, separator)
    if block is None and separator != " ":
        block = _load([_with_nan(line, separator) for line in lines], separator)
    return block


def _load(lines: Sequence[str], separator: str) -> Array | None:
    delimiter = None if separator == " " else separator
    try:
        block = np.loadtxt(lines, delimiter=delimiter, comments=None, quotechar='"', ndmin=2)
    except ValueError:
        return None
    return block if len(block) == len(lines) else None


def _with_nan(line: str, separator: str) -> str:
    """With the commonest spellings of a missing value as NumPy knows it."""
    line = separator + line + separator
    for missing in 2 * ("", "--", "#N/A"):  # twice, as neighbours share a separator
        line = line.replace(separator + missing + separator, f"{separator}nan{separator}")
    return line[1:-1]
