"""Opening a suite's files: only its own, only within the limits, and in any usual encoding."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scipro_agent.errors import UsageError

MAX_QUESTIONS = 10_000
MAX_EXAMPLES = 25
MAX_CELLS = 20_000_000
MAX_TABLE_BYTES = 320_000_000
MAX_TEXT_BYTES = 2_000_000
MAX_TITLE_LINES = 5_000
TOO_MANY_CELLS = f"it is past the limit of {MAX_CELLS:,} cells. Crop or bin the data."

FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
"""For `str.translate`: from the forms that East Asian keyboards type to ASCII."""

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LIKELY = set("°µÅΩ²³¹±×·–—“”‘’…\u00a0äöüÄÖÜßéèêàáçíóñåø")
_BINARY = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"\x1f\x8b": "a gzip archive",
}


class Unreadable(Exception):
    """What is wrong inside a file. `located` adds the file's name."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


def located(path: Path, error: Unreadable | OSError) -> str:
    if isinstance(error, OSError):
        return f"{path}: {error.strerror}."
    return f"{path}, line {error.line}: {error}" if error.line else f"{path}: {error}"


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (Unreadable, OSError) as error:
        raise UsageError(located(path, error)) from None


def quoted(text: object) -> str:
    """A piece of a user's file, short enough for a message."""
    spelled = repr(text)
    return spelled if len(spelled) <= 50 else spelled[:48] + "…"


def admit(path: Path, suite: Path, max_bytes: int) -> None:
    """Refuse all but an ordinary file of bounded size that really lies inside the suite."""
    if not Path(os.path.realpath(path)).is_relative_to(suite.resolve()):
        raise Unreadable(f"it lies outside the suite's folder. Copy it into {suite}.")
    if not path.is_file():
        raise Unreadable("it is not a file." if path.exists() else "there is no such file.")
    if (size := path.stat().st_size) > max_bytes:
        raise Unreadable(
            f"its {size / 1e6:,.1f} MB are past the limit of {max_bytes / 1e6:,.0f} MB. "
            "Crop or bin the data."
        )


def read_text(path: Path, suite: Path, max_bytes: int) -> str:
    admit(path, suite, max_bytes)
    return decode(path.read_bytes())


def decode(data: bytes) -> str:
    """The text, without a byte-order mark and with its line ends as they are."""
    for magic, what in _BINARY.items():
        if data.startswith(magic):
            raise Unreadable(f"it is {what}, not text. Save it as CSV.")
    if encoding := wide_encoding(data):
        text = data.decode(encoding, errors="replace")
    else:
        text = _decode_narrow(data.removeprefix(codecs.BOM_UTF8))
    # DOS programs end a file with Ctrl-Z, and some instruments pad it with zeros.
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if "\0" in text:
        raise Unreadable("it is binary, not text. Save it as CSV.")
    return text


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, told by a byte-order mark or by the zero in every other byte."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[:200:2], data[1:200:2]
    for zeros, letters, encoding in (odd, even, "utf-16-le"), (even, odd, "utf-16-be"):
        if zeros.count(0) > len(zeros) / 2 > letters.count(0):
            return encoding
    return None


def _decode_narrow(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8")
    # Most bytes are valid in both: a Mac's degree sign is ¡ under Windows, and Windows' ∞ on a Mac.
    unusual = bytes(set(data.translate(None, bytes(range(128)))))
    windows, mac = (unusual.decode(name, "replace") for name in ("cp1252", "mac-roman"))
    is_mac = "\ufffd" in windows or len(_LIKELY & set(mac)) > len(_LIKELY & set(windows))
    return data.decode("mac-roman" if is_mac else "cp1252")


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")
