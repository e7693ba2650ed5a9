"""The general reader: numbers in lines and columns, as people and spreadsheets save them.

`block` finds the numbers between titles and footnotes, `cells` parses them, `layouts` says whether
they are a table, a list of pixels or a curve, and `headings` finds the names of the axes.
"""

import numpy as np

from scipro_agent.datafiles import files
from scipro_agent.datafiles.delimited.block import curve_in_two_lines, find_block
from scipro_agent.datafiles.delimited.cells import find_separator, probes
from scipro_agent.datafiles.delimited.layouts import interpret
from scipro_agent.datafiles.delimited.picking import how_to_pick, named_columns
from scipro_agent.datafiles.files import DataFile, DecimalMark, Reading
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.scan import Scan


def read(file: DataFile) -> Scan:
    return parse(file.text, file, has_errors=file.path.suffix.lower() == ".xye")


def parse(
    text: str, reading: Reading, *, has_errors: bool = False, decimal: DecimalMark | None = None
) -> Scan:
    """The scan in a text. With `has_errors`, a third column holds the errors of the second."""
    options = reading.options
    text = named_columns(text, options.axes) if options.axes else text
    curve = curve_in_two_lines(text)
    try:
        block = find_block(curve or text, options.decimal or decimal, reading.found)
        return interpret(block, reading.found, has_errors=has_errors)
    except Unreadable as error:
        if curve and error.line:
            raise Unreadable(f"in column {error.line}, {error}") from None
        raise Unreadable(f"{error}{how_to_pick(text)}", error.line) from None


def refuse_too_much_text(file: DataFile) -> None:
    """Count the cells without parsing or keeping them, and stop at the limit."""
    files.refuse_too_many_bytes(file.path, files.MAX_BYTES)
    if file.path.stat().st_size <= files.MAX_CELLS:
        return
    separator = find_separator(probes(files.split_lines(file.opening))) or ","
    line_end = "\n" if "\n" in file.opening else "\r"
    cells = 0
    with file.path.open("rb") as stream:
        while chunk := stream.read(files.HEAD_BYTES):
            cells += _count_cells(chunk, separator, line_end)
            if cells > files.MAX_CELLS:
                raise Unreadable(files.TOO_MANY_CELLS)


def _count_cells(chunk: bytes, separator: str, line_end: str) -> int:
    codes = np.frombuffer(chunk, dtype=np.uint8)
    if separator == " ":  # a run of spaces counts once, also between the zeros of UTF-16
        codes = codes[codes != 0] if b"\0" in chunk else codes
        ends = (codes[1:] == ord(" ")) & (codes[:-1] > ord(" "))
    else:
        ends = codes == ord(separator)
    return int(np.count_nonzero(ends) + np.count_nonzero(codes == ord(line_end)))
