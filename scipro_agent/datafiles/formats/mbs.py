"""The text files of MB Scientific's A-1 analyser: keys and values down to DATA:, then counts."""

import math
import re
from typing import NamedTuple

import numpy as np

from scipro_agent.datafiles.delimited.cells import spaced_numbers
from scipro_agent.datafiles.files import DataFile, with_plain_line_ends
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.labels import label_of, role_of
from scipro_agent.datafiles.scan import Axis, Scan, even_axis

_DATA = re.compile(r"(?m)^DATA:[ \t]*$")


class _MbsScale(NamedTuple):
    label: str
    first: float
    last: float
    step: float

    def has(self, size: int) -> bool:
        return bool(self.step) and abs(abs((self.last - self.first) / self.step) + 1 - size) < 1.5

    def axis(self, size: int) -> Axis:
        step = (self.last - self.first) / max(size - 1, 1)
        return Axis(self.label, even_axis(self.first, step, size))


def recognises(file: DataFile) -> bool:
    return "Start K.E." in file.opening and bool(_DATA.search(with_plain_line_ends(file.opening)))


def read(file: DataFile) -> Scan:
    head, body = _DATA.split(with_plain_line_ends(file.text), maxsplit=1)
    pairs = (re.split(r"\t| {2,}", line.strip(), maxsplit=1) for line in head.split("\n"))
    keys = {pair[0].strip(): pair[1].strip() for pair in pairs if len(pair) == 2}
    grid, lines = spaced_numbers(body, head.count("\n") + 1, file.options.decimal)
    start, step = _number(keys, "Start K.E."), _number(keys, "Step Size")
    width, steps = _number(keys, "NoS"), _number(keys, "No. Steps")
    scales = [scale for prefix in ("", "X", "Y") if (scale := _scale(keys, f"{prefix}Scale"))]

    sweep = start + step * np.arange(len(grid))
    has_energies = bool(step) and bool((np.abs(grid[:, 0] - sweep) <= abs(step)).all())
    has_first_column = grid.shape[1] == width + 1 if width else has_energies
    counts = grid[:, 1:] if has_first_column else grid
    if width and counts.shape[1] not in (1, width):
        if not (has_energies and grid.shape[1] == 2):
            raise Unreadable(
                f"it has {grid.shape[1]} numbers, but NoS is {width:g}.", int(lines[0])
            )
        has_first_column, counts = True, grid[:, 1:]  # summed over the angles
    height, size = counts.shape
    scales.sort(key=lambda scale: not scale.has(size))
    columns = scales[0].axis(size) if scales and size > 1 else Axis("", None)

    # With two scales it may be angle by deflector, at one energy.
    is_map = len(scales) > 1 and (scales[1].has(height) or steps != height)
    if is_map and not (has_first_column and has_energies):
        rows = scales[1].axis(height)
    elif has_first_column:
        rows = Axis("Kinetic energy (eV)", grid[:, 0], lines)
    elif steps and steps != height:
        raise Unreadable(f"it holds {height} lines of data, but No. Steps is {steps:g}.")
    else:
        rows = Axis("Kinetic energy (eV)", even_axis(start, step, height), lines)
    return Scan((rows, columns), counts, "Counts")


def _number(keys: dict[str, str], key: str) -> float:
    """0 where it is absent."""
    try:
        number = float(keys.get(key, "0").replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise Unreadable(f"its {key} is not a number.")
    return number


def _scale(keys: dict[str, str], prefix: str) -> _MbsScale | None:
    label = label_of(keys.get(f"{prefix}Name"))
    scale = _MbsScale(label, *(_number(keys, prefix + end) for end in ("Min", "Max", "Mult")))
    return scale if scale.first != scale.last and role_of(label) != "energy" else None
