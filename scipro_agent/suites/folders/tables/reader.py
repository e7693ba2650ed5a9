"""From a file to a table, with the limits checked before the reading."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scipro_agent.suites.folders import files
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.tables.cells import Decimal, find_separator, probes
from scipro_agent.suites.folders.tables.columns import curve_in_two_lines
from scipro_agent.suites.folders.tables.igor import is_igor_text, parse_igor
from scipro_agent.suites.folders.tables.layouts import interpret
from scipro_agent.suites.folders.tables.opening import parse_by_its_opening
from scipro_agent.suites.folders.tables.picking import named_columns, with_names
from scipro_agent.suites.folders.tables.scienta import as_plain_table, is_scienta_text
from scipro_agent.suites.folders.tables.sheet import parse_sheet
from scipro_agent.suites.table import Table

_CHUNK = 1 << 20


def read_table(
    path: Path,
    suite: Path,
    found: Findings,
    *,
    axes: Sequence[str] | None = None,
    decimal: Decimal | None = None,
    rounded_axes: bool = False,
) -> Table:
    """`axes` names the axes. Names that head columns pick those: two a curve, three pixels."""
    text = read_bounded_text(path, suite)
    text = named_columns(text, axes) if axes else text
    table = parse_table(text, found, decimal=decimal, rounded_axes=rounded_axes)
    return with_names(table, axes, found) if axes else table


def parse_table(
    text: str, found: Findings, *, decimal: Decimal | None = None, rounded_axes: bool = False
) -> Table:
    """Raises Unreadable. With `rounded_axes`, two rows or columns may share an axis value."""
    # Axis values near the largest float overflow when subtracted, which no check here minds.
    with np.errstate(over="ignore", invalid="ignore"):
        if is_igor_text(text):
            return parse_igor(text)
        text = as_plain_table(text) if is_scienta_text(text) else text
        curve = curve_in_two_lines(text)
        try:
            text = curve or text
            sheet = parse_by_its_opening(text, decimal, found) or parse_sheet(text, decimal, found)
            return interpret(sheet, found, rounded_axes=rounded_axes)
        except files.Unreadable as error:
            if curve and error.line:
                raise files.Unreadable(f"in column {error.line}, {error}") from None
            raise


def describe(table: Table) -> str:
    """Its shape and axes, for a person to compare with what they meant."""

    def axis(label: str, values: np.ndarray) -> str:
        return f'"{label}" from {values[0]:g} to {values[-1]:g}'

    rows, missing = axis(table.row_label, table.rows), np.isnan(table.values).sum()
    gaps = f"; {missing:,} missing" if missing else ""
    if table.columns is None:
        return f'a curve of {len(table.rows)} points, "{table.column_label}" against {rows}{gaps}'
    columns = axis(table.column_label, table.columns)
    return f"{len(table.rows)} rows, {rows}; {len(table.columns)} columns, {columns}{gaps}"


def read_bounded_text(path: Path, suite: Path) -> str:
    """The text of a file of tables, if it is within the limits."""
    files.admit(path, suite, files.MAX_TABLE_BYTES)
    _refuse_too_many_cells(path)
    return files.decode(path.read_bytes())


def _refuse_too_many_cells(path: Path) -> None:
    """Count the cells without parsing or keeping them, and stop at the limit."""
    if path.stat().st_size <= files.MAX_CELLS:
        return
    with path.open("rb") as file:
        chunk = file.read(_CHUNK)
        head = codecs.decode(chunk, files.wide_encoding(chunk) or "latin-1", "replace")
        separator = find_separator(probes(files.split_lines(head))) or ","
        line_end = "\n" if "\n" in head else "\r"
        cells = 0
        while chunk:
            cells += _count_cells(chunk, separator, line_end)
            if cells > files.MAX_CELLS:
                raise files.Unreadable(files.TOO_MANY_CELLS)
            chunk = file.read(_CHUNK)


def _count_cells(chunk: bytes, separator: str, line_end: str) -> int:
    codes = np.frombuffer(chunk, dtype=np.uint8)
    if separator == " ":  # a run of spaces counts once, also between the zeros of UTF-16
        codes = codes[codes != 0] if b"\0" in chunk else codes
        ends = (codes[1:] == ord(" ")) & (codes[:-1] > ord(" "))
    else:
        ends = codes == ord(separator)
    return int(np.count_nonzero(ends) + np.count_nonzero(codes == ord(line_end)))
