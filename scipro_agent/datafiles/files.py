"""Opening a user's file: only inside its folder, only within the limits, and as text if it is."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from scipro_agent.datafiles.findings import Findings, Unreadable, listed, quoted

MAX_CELLS = 20_000_000
MAX_BYTES = 320_000_000
MAX_SCAN_CELLS = 1_000_000_000
MAX_SCAN_BYTES = 8_000_000_000
"""The limits on a scan of three axes or more, in a format from which one slice can be read."""
MAX_WHOLE_SCAN_CELLS = 80_000_000
MAX_TITLE_LINES = 5_000
HEAD_BYTES = 1 << 20
TOO_MANY_CELLS = f"it is past the limit of {MAX_CELLS:,} cells. Save a part of the data."

FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
"""For `str.translate`: from the forms that East Asian keyboards type to ASCII."""

DecimalMark = Literal[".", ","]
Part = TypeVar("Part")

# A header has too few letters to tell Windows-1252 from the other code pages.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_OTHER_FILES = {
    b"PK\x03\x04": "a zip archive, but neither a whole .xlsx workbook nor an .npz file",
    b"\xd0\xcf\x11\xe0": "an .xls workbook. Save it as .xlsx",
    b"\x1f\x8b": "a gzip archive. Unpack it",
    b"MATLAB 5": "a MATLAB file. Save it with -v7.3, or as text",
}


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file, where it leaves something open."""

    axes: Sequence[str] | None = None
    """The axes' names. Names of columns or arrays pick those: two a curve, three a table."""
    decimal: DecimalMark | None = None
    encoding: str | None = None
    parts: Sequence[str | int] = ()
    """A region, sheet or dataset, and then a sweep: each by name, or by its place from 1."""
    slices: Mapping[str, float] = field(default_factory=dict)
    """Where to cut a scan, by the name of the axis."""
    rounded_axes: bool = False
    """Two rows or columns may share an axis value."""
    keeps_sweeps: bool = False
    """Several sweeps along an axis are one dataset."""


class Reading:
    """One reading of some data: the user's options, and what was found on the way."""

    def __init__(self, options: ReadOptions, found: Findings) -> None:
        self.options, self.found = options, found
        self.unused_parts = list(options.parts)
        self.selected: list[str] = []

    def choose(self, parts: Mapping[str, Part], noun: str, line: int | None = None) -> Part:
        """The only part, or the one that the user selects. `noun` is a plural such as "regions"."""
        names = list(parts)
        if not names:
            raise Unreadable(f"it holds no {noun}.")
        wanted = self.unused_parts[0] if self.unused_parts else None
        # Where there is no choice, a place is meant for the next one, such as that of a sweep.
        is_for_later = wanted is None or (len(names) == 1 and isinstance(wanted, int))
        if (name := None if is_for_later else _selected(self.unused_parts[0], names)) is not None:
            self.unused_parts.pop(0)
            self.selected.append(name)
            self.found.notes.append(f'selected "{name}"')
            return parts[name]
        if len(names) == 1:
            return parts[names[0]]
        none = f" None is {quoted(self.unused_parts[0])}." if self.unused_parts else ""
        example = f"[{listed([*self.selected, names[0]])}]" if self.selected else f'"{names[0]}"'
        raise Unreadable(
            f"it holds {len(names)} {noun}: {listed(names)}.{none} Choose one in question.toml, "
            f"as in select = {example}.",
            line,
        )


def _selected(wanted: str | int, names: Sequence[str]) -> str | None:
    if isinstance(wanted, int):
        return names[wanted - 1] if 1 <= wanted <= len(names) else None
    if wanted in names:
        return wanted
    ending = "/" + wanted.casefold().lstrip("/")
    alike = [name for name in names if f"/{name.casefold()}".endswith(ending)]
    return alike[0] if len(alike) == 1 else None


def by_name(parts: Sequence[tuple[str, Part]]) -> dict[str, Part]:
    """Named parts to choose from. The second of a name gets " (2)", so that none is lost."""
    named: dict[str, Part] = {}
    counts: dict[str, int] = {}
    for name, part in parts:
        key = name
        while key in named:
            counts[name] = counts.get(name, 1) + 1
            key = f"{name} ({counts[name]})"
        named[key] = part
    return named


class DataFile(Reading):
    """A file that is being read."""

    def __init__(self, path: Path, options: ReadOptions, found: Findings) -> None:
        super().__init__(options, found)
        self.path = path
        self.resources = ExitStack()
        """What must stay open until the numbers have been loaded."""
        with path.open("rb") as file:
            self.head = file.read(HEAD_BYTES)

    def content(self) -> bytes:
        refuse_too_many_bytes(self.path, MAX_BYTES)
        return self.path.read_bytes()

    @cached_property
    def text(self) -> str:
        return decode(self.content(), self.options.encoding)

    @cached_property
    def opening(self) -> str:
        """The text of the first lines, by which a format is told before the whole is read."""
        if len(self.head) < HEAD_BYTES:
            return self.text
        # Cut at a line's end, so that no character is cut, and as UTF-16 and UTF-32 are aligned.
        end = max(self.head.rfind(b"\n"), self.head.rfind(b"\r"), 4096)
        return decode(self.head[: end - end % 4 * (b"\0" in self.head)], self.options.encoding)


def admit(path: Path, folder: Path, max_bytes: int) -> None:
    """Refuse all but an ordinary file of bounded size that really lies inside the folder."""
    if not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
        raise Unreadable(f"it lies outside the suite's folder. Copy it into {folder}.")
    if not path.is_file():
        raise Unreadable("it is not a file." if path.exists() else "there is no such file.")
    refuse_too_many_bytes(path, max_bytes)


def refuse_too_many_bytes(path: Path, max_bytes: int) -> None:
    if (size := path.stat().st_size) > max_bytes:
        limit = f"{max_bytes / 1e6:,.0f} MB"
        raise Unreadable(f"its {size / 1e6:,.1f} MB are past the limit of {limit}.")


def refuse_too_many_cells(shape: Sequence[int], *, is_whole: bool = False) -> None:
    """Judge an array by the shape that its file claims, before anything is loaded.

    `is_whole` says that all of a scan must be loaded to get one slice.
    """
    sizes = [int(size) for size in shape if size != 1]
    limit = MAX_CELLS
    if len(sizes) > 2 and max(sizes) <= MAX_CELLS:
        limit = MAX_WHOLE_SCAN_CELLS if is_whole else MAX_SCAN_CELLS
    if math.prod(max(size, 1) for size in sizes) > limit:
        claimed = " × ".join(f"{size:,}" for size in sizes)
        raise Unreadable(f"its {claimed} cells are past the limit of {limit:,} cells.")


def needs_the_extra(error: ImportError) -> str:
    package = (error.name or "a library").partition(".")[0]
    return f"Reading it needs {package}, of the formats extra: pip install 'scipro-agent[formats]'"


def read_text(path: Path, folder: Path, max_bytes: int) -> str:
    admit(path, folder, max_bytes)
    return decode(path.read_bytes())


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text, without a byte-order mark and with its line ends as they are."""
    from charset_normalizer import from_bytes

    for magic, what in _OTHER_FILES.items():
        if data.startswith(magic):
            raise Unreadable(f"it is {what}.")
    if encoding:
        try:
            text = data.decode(encoding)
        except ValueError:
            raise Unreadable(f"it is not in the encoding {encoding}.") from None
    elif match := from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=2, preemptive_behaviour=False
    ).best():
        text = str(match)
    else:
        raise Unreadable(
            "it is in no format that can be read, or is text in an unusual encoding. Save it as "
            'UTF-8, or name the encoding in question.toml, as in encoding = "mac-roman".'
        )
    # DOS programs end a file with Ctrl-Z, and some instruments pad it with zeros.
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if "\0" in text:
        raise Unreadable("it is binary, and in no format that can be read. Save it as CSV.")
    return text


def with_plain_line_ends(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    return with_plain_line_ends(text).split("\n")
