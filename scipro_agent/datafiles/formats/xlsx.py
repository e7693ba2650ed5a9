"""Workbooks (.xlsx), through openpyxl. A sheet is read as its text would be."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from scipro_agent.datafiles import delimited, files
from scipro_agent.datafiles.delimited.cells import Dialect, count_numbers, is_number
from scipro_agent.datafiles.files import DataFile
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.scan import Scan

NAME = "a workbook"

_MOST_UNPACKED_BYTES = 1_000_000_000


def recognises(file: DataFile) -> bool:
    if not file.head.startswith(b"PK\x03\x04"):
        return False
    try:
        with zipfile.ZipFile(file.path) as archive:
            return any(name.startswith("xl/") for name in archive.namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def read(file: DataFile) -> Scan:
    from openpyxl import load_workbook

    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise Unreadable("unpacked, it is past the limit of 1,000 MB. Save a part of the data.")
    stream = file.resources.enter_context(file.path.open("rb"))
    book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    file.resources.callback(book.close)
    claimed = {sheet: (sheet.max_row or 1, sheet.max_column or 1) for sheet in book.worksheets}
    for sheet in claimed:
        sheet.reset_dimensions()  # Some programs claim too few cells, and the rest would be lost.
    sheets = {sheet.title: sheet for sheet in claimed if _holds_data(sheet)}
    sheet = file.choose(sheets, "sheets with data")
    files.refuse_too_many_cells(claimed[sheet])
    rows, has_text_numbers = [], False
    for row in _rows(sheet):
        has_text_numbers |= any(isinstance(cell, str) and is_number(cell) for cell in row)
        rows.append(_texts(row))
    width = max(map(len, rows))
    files.refuse_too_many_cells([len(rows), width])
    lines = (
        Dialect("\t").join(row + [""] * (width - len(row))) if any(row) else "" for row in rows
    )
    # Only a number that is kept as text can have a decimal comma.
    scan = delimited.parse("\n".join(lines), file, decimal=None if has_text_numbers else ".")
    file.found.notes[:] = [note for note in file.found.notes if "separated by" not in note]
    return scan


def _rows(sheet: Any) -> Iterator[tuple[object, ...]]:
    cells = 0
    for row in sheet.iter_rows(values_only=True):
        if (cells := cells + max(len(row), 1)) > files.MAX_CELLS:
            raise Unreadable(files.TOO_MANY_CELLS)
        yield row


def _texts(row: tuple[object, ...]) -> list[str]:
    return ["" if cell is None else " ".join(str(cell).replace('"', " ").split()) for cell in row]


def _holds_data(sheet: Any) -> bool:
    first = islice(_rows(sheet), files.MAX_TITLE_LINES)
    return len(list(islice((r for r in first if count_numbers(_texts(r[:200])) > 1), 2))) == 2
