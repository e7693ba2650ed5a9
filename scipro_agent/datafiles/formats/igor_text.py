"""Igor Text (.itx): waves between BEGIN and END, and the commands that scale and plot them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from scipro_agent.datafiles.arrays import against, bare, centres, pick, vector
from scipro_agent.datafiles.delimited.cells import spaced_numbers
from scipro_agent.datafiles.files import DataFile, by_name, split_lines
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.formats.igor_waves import DIMENSIONS, scaled_axis
from scipro_agent.datafiles.labels import label_of
from scipro_agent.datafiles.scan import Axis, Scan

_FLAGS = r"(?:\s*/\w+(?:\s*=\s*(?:\([^)]*\)|\w+))?)*+"
_NAME = r"'[^']*'|[^\s,'{}]+"
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*"
_SET_SCALE = re.compile(
    rf'SetScale\s*(/[PI])?\s+([xyztd]),?{_NUMBER},{_NUMBER}(?:,\s*"([^"]*)")?(.*)', re.I
)
_PLOT = re.compile(rf"(?:Display|AppendToGraph|AppendImage){_FLAGS}\s(.*?)\svs\s(.*)", re.I)


def recognises(file: DataFile) -> bool:
    return bool(re.match(r"\s*IGOR[ \t]*[\r\n]", file.opening))


def read(file: DataFile) -> Scan:
    lines = [line.strip() for line in split_lines(file.text)]
    waves = by_name(list(_waves(lines, file)))
    commands = [
        command.strip()
        for line in lines
        if re.match(r"X\s", line)
        for command in re.findall(r'(?:[^;"]|"[^"]*")+', line[2:])
    ]
    is_lone, is_scaled = len(waves) == 1, False
    for match in filter(None, map(_SET_SCALE.match, commands)):
        for name in list(waves) if is_lone else _names(match[6], waves):
            waves[name], is_scaled = _scaled(waves[name], match, is_lone), True
    if is_lone and not is_scaled:
        raise Unreadable("no SetScale command gives its axes. Set the wave's scaling.")
    for match in filter(None, map(_PLOT.match, commands)):
        axes = [waves[name] for name in _names(match[2].partition(" as ")[0], waves)]
        for name in _names(match[1], waves) if axes else ():
            waves[name] = _plotted(waves[name], axes)
    return pick(waves, file, "waves")


def _waves(lines: list[str], file: DataFile) -> Iterator[tuple[str, Scan]]:
    for index, line in enumerate(lines):
        if not (declared := re.match(rf"WAVES({_FLAGS})(.*)", line)):
            continue
        flags, names = declared[1].upper(), [n.strip("'") for n in re.findall(_NAME, declared[2])]
        try:
            begin = lines.index("BEGIN", index) + 1
            end = lines.index("END", begin)
        except ValueError:
            raise Unreadable("these waves lack their BEGIN or their END.", index + 1) from None
        if re.search(r"/[TC]\b", flags):  # text, and complex numbers
            continue
        grid, _ = spaced_numbers("\n".join(lines[begin:end]), begin + 1, file.options.decimal)
        size = re.search(r"/N\s*=\s*\(([^)]*,[^)]*)\)", flags)
        shape = [int(n) for n in re.findall(r"\d{1,12}", size[1])] if size else []
        if len(shape) > 1 and grid.shape == (math.prod(shape) / max(shape[1], 1), shape[1]):
            # One table follows another, a layer each.
            layers = grid.reshape(*shape[:1:-1], *shape[:2])
            order = [-2, -1, *range(len(shape) - 3, -1, -1)]
            name = names[0] if names else ""
            yield name, bare(layers.transpose(order), label_of(name))
        elif not shape and len(names) == grid.shape[1]:
            yield from ((n, bare(y, label_of(n))) for n, y in zip(names, grid.T, strict=True))
        else:
            raise Unreadable("its numbers are not the waves of the declared size.", begin)


def _names(text: str, waves: dict[str, Scan]) -> list[str]:
    """The waves that a command lists. Igor ignores capitals, and a path may lead to each."""
    known = {name.casefold(): name for name in waves}
    listed = (word.rpartition(":")[2].strip("'").casefold() for word in re.findall(_NAME, text))
    return [known[name] for name in listed if name in known]


def _scaled(wave: Scan, command: re.Match[str], is_lone: bool) -> Scan:
    flag, letter, text = (command[1] or "").upper(), command[2].lower(), command[5] or ""
    dimension = DIMENSIONS.find(letter)
    if not 0 <= dimension < len(wave.axes):
        is_unit = letter == "d" or dimension == len(wave.axes)
        # The unit matters where the wave may be another's axis.
        return replace(wave, label=label_of(wave.label, text)) if is_unit and not is_lone else wave
    first, step, size = float(command[3]), float(command[4]), wave.values.shape[dimension]
    if flag != "/P":
        step = (step - first) / max(size - (flag == "/I"), 1)
    axes = list(wave.axes)
    axes[dimension] = scaled_axis(dimension, first, step, size, text)
    if is_lone and axes[dimension].values is None:
        axes[dimension] = Axis("", np.arange(size, dtype=float))
    return replace(wave, axes=tuple(axes))


def _plotted(wave: Scan, axes: Sequence[Scan]) -> Scan:
    if len(axes) != len(wave.axes):
        return wave
    if len(axes) == 1:
        return against(axes[0], wave)
    sizes = zip(axes, wave.values.shape, strict=True)
    return replace(wave, axes=tuple(Axis(x.label, centres(vector(x.values), n)) for x, n in sizes))
