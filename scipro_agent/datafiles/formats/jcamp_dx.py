"""JCAMP-DX: ##KEY=value records, with a curve as pairs or as packed lines of y.

The jcamp package is not used, since it decodes repeats and mixed differences wrongly.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scipro_agent.datafiles import files
from scipro_agent.datafiles.files import DataFile, by_name, split_lines
from scipro_agent.datafiles.findings import Unreadable, quoted
from scipro_agent.datafiles.labels import label_of
from scipro_agent.datafiles.scan import Axis, Scan, even_axis, significant

_TABLES = "XYDATA", "XYPOINTS", "PEAKTABLE"
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
# Without a sign after it, E is a compressed digit in any table that has such.
_TOKEN = re.compile(rf"{_PLAIN}(?:[Ee][-+]\d+)?|[@%A-Za-s][\d.]*|[^\s,;]")
_PLAIN_TOKEN = re.compile(rf"{_PLAIN}(?:[Ee][-+]?\d+)?|[^\s,;]")
# A letter stands for a sign and a first digit: of a value, of a difference, or of a count.
_VALUES = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCES = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_COUNTS = dict(zip("STUVWXYZs", range(1, 10), strict=True))


class _JcampRecord(NamedTuple):
    value: str
    line: int
    below: list[tuple[int, str]]


_Records = dict[str, _JcampRecord]


def recognises(file: DataFile) -> bool:
    return bool(re.search(r"(?i)##\s*(?:JCAMP[- _]?DX|XY ?DATA|XY ?POINTS)\s*=", file.opening))


def read(file: DataFile) -> Scan:
    blocks = [block for block in _blocks(file.text) if block.keys() & _TABLES]
    if not blocks:
        raise Unreadable("it is JCAMP-DX, but has no XYDATA or XYPOINTS. Export it with one.")
    titles = [_text(block, "TITLE") or "spectrum" for block in blocks]
    block = file.choose(by_name(list(zip(titles, blocks, strict=True))), "spectra")
    table = next(block[key] for key in _TABLES if key in block)
    form, count = table.value.replace(" ", "").upper(), _number(block, "NPOINTS", 0)
    files.refuse_too_many_cells([int(count)])
    if form == "(X++(Y..Y))":
        y = np.array(_unpacked(table, int(_number(block, "NPOINTS"))))
        first, last = _number(block, "FIRSTX"), _number(block, "LASTX")
        x = even_axis(first, (last - first) / max(len(y) - 1, 1), len(y))
    elif form in ("(XY..XY)", "(XY)"):
        numbers = [_plain(t, n) for n, text in table.below for t in _PLAIN_TOKEN.findall(text)]
        if len(numbers) % 2:
            raise Unreadable("its numbers are not all pairs.", table.line)
        x, y = np.reshape(numbers, (-1, 2)).T
        x = significant(x * _number(block, "XFACTOR", 1), 14)
    else:
        raise Unreadable(f"the form {quoted(table.value)} is not read.", table.line)
    if count and len(y) != count:
        raise Unreadable(f"{len(y)} points follow, but NPOINTS is {count:g}.", table.line)
    y = significant(y * _number(block, "YFACTOR", 1), 14)
    return Scan((Axis(_label(block, "X"), x),), y, _label(block, "Y"))


def _blocks(text: str) -> Iterator[_Records]:
    block: _Records = {}
    below: list[tuple[int, str]] = []
    for number, line in enumerate(split_lines(text), 1):
        if not (line := line.partition("$$")[0].strip()).startswith("##"):
            below += [(number, line)] if line else []
            continue
        key, _, value = line[2:].partition("=")
        key, below = re.sub(r"[-\s/_]", "", key).upper(), []
        if key in ("TITLE", "END"):
            yield block
            block = {}
        block[key] = _JcampRecord(value.strip(), number, below)
    yield block


def _text(block: _Records, key: str) -> str:
    return block[key].value if key in block else ""


def _label(block: _Records, axis: str) -> str:
    name, unit = _text(block, f"{axis}LABEL"), _text(block, f"{axis}UNITS")
    return label_of(name, unit) if name else label_of(unit)


def _number(block: _Records, key: str, default: float | None = None) -> float:
    if text := _text(block, key):
        if math.isfinite(number := _plain(text.replace(",", "."), block[key].line)):
            return number
    elif default is not None:
        return default
    raise Unreadable(f"it lacks ##{key}, without which its numbers have no scale.")


def _plain(token: str, line: int) -> float:
    try:
        return math.nan if token == "?" else float(token)
    except ValueError:
        raise Unreadable(f"{quoted(token)} is not a number.", line) from None


def _unpacked(table: _JcampRecord, count: int) -> list[float]:
    """The y of all lines, each of which begins with an x that FIRSTX and LASTX make needless."""
    is_compressed = any(re.search(r"[@%A-DF-Za-df-s]|^[\d.]+[Ee]\d+$", t) for _, t in table.below)
    values: list[float] = []
    step: float | None = None
    for number, text in table.below:
        # After a difference, the next line repeats the last value as a check.
        check = values.pop() if step is not None else None
        start, step = len(values), None
        for token in (_TOKEN if is_compressed else _PLAIN_TOKEN).findall(text)[1:]:
            letter, rest = token[0], token[1:]
            if letter in _DIFFERENCES and len(values) > start:
                step = _plain(f"{_DIFFERENCES[letter]}{rest}", number)
                values.append(values[-1] + step)
            elif letter in _COUNTS and len(values) > start:
                times, last = _plain(f"{_COUNTS[letter]}{rest}", number), values[-1]
                if len(values) + times > count + 2:
                    raise Unreadable(f"it holds more points than NPOINTS, {count}.", number)
                values += [last + n * (step or 0) for n in range(1, int(times))]
            else:
                values.append(_plain(f"{_VALUES.get(letter, letter)}{rest}", number))
                step = None
        if check is not None and not (values[start:] and math.isclose(values[start], check)):
            raise Unreadable("it does not begin with the value on which the last ended.", number)
    return values
