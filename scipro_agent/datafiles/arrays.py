"""Files that hold several named arrays: which of them are data, and which are their axes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scipro_agent.datafiles.files import Reading, refuse_too_many_cells
from scipro_agent.datafiles.findings import Unreadable, listed
from scipro_agent.datafiles.labels import are_alike
from scipro_agent.datafiles.scan import Array, Axis, Scan, as_floats, curve
from scipro_agent.datafiles.sweeps import is_monotonic, is_steady


@dataclass(frozen=True)
class Deferred:
    """An array that can only be loaded whole, and is not until it is indexed."""

    shape: tuple[int, ...]
    load: Callable[[], Any]

    def __getitem__(self, index: Any) -> Any:
        refuse_too_many_cells(self.shape, is_whole=True)
        return self.load()[index]


def bare(values: Any, label: str = "") -> Scan:
    """An array that says nothing of its axes."""
    return Scan(tuple(Axis("", None) for _ in values.shape), values, label)


def vector(array: Any) -> Array:
    """The numbers of an array that has one axis, besides any of length one."""
    refuse_too_many_cells(array.shape, is_whole=True)
    return as_floats(array[...]).ravel()


def pick(arrays: Mapping[str, Scan], reading: Reading, noun: str = "datasets") -> Scan:
    """The array that the user names, or the only one that is no axis, with its axes."""
    arrays = {name: scan for name, scan in arrays.items() if math.prod(scan.values.shape) > 1}
    if named := _named_by_the_user(arrays, reading, noun):
        return named
    lines = {n: scan for n, scan in arrays.items() if len(_sizes(scan)) == 1 and _is_bare(scan)}
    data = {name: scan for name, scan in arrays.items() if name not in lines}
    if not data and len(lines) == 2 and len({_sizes(scan) for scan in lines.values()}) == 1:
        first, second = lines.values()
        is_second = not is_monotonic(vector(first.values)) and is_steady(vector(second.values))
        return against(second, first) if is_second else against(first, second)
    if not data and len(lines) > 1 and not reading.unused_parts:
        raise Unreadable(
            f"it holds {len(lines)} {noun}, and does not say which is the axis: {listed(lines)}. "
            'Name two in question.toml, the axis first: axes = ["…", "…"].'
        )
    chosen = reading.choose(data or lines, noun)
    return _with_axes_among(chosen, [s for s in lines.values() if s is not chosen], reading)


def against(x: Scan, y: Scan) -> Scan:
    """The curve of two arrays."""
    return curve(x.label, vector(x.values), y.label, vector(y.values))


def _sizes(scan: Scan) -> tuple[int, ...]:
    return tuple(size for size in scan.values.shape if size != 1)


def _is_bare(scan: Scan) -> bool:
    return all(axis.values is None for axis in scan.axes)


def _named_by_the_user(arrays: Mapping[str, Scan], reading: Reading, noun: str) -> Scan | None:
    """What `axes` makes of the arrays, if it names some: x and y, or rows, columns and values."""
    named = []
    for wanted in reading.options.axes or ():
        alike = [s for name, s in arrays.items() if wanted == name or are_alike(wanted, s.label)]
        named += alike if len(alike) == 1 else []
    if len(named) != len(reading.options.axes or ()) or not named:
        return None
    first, second, *values = named
    shape = _sizes(first) + _sizes(second)
    if len(shape) != 2:
        return None
    images = {n: s for n, s in arrays.items() if _sizes(s) in (shape, shape[::-1])}
    if not values and not images:
        return against(first, second)
    image = values[0] if values else reading.choose(images, noun)
    if _sizes(image) not in (shape, shape[::-1]):
        raise Unreadable(f'"{image.label}" is no table of {shape[0]} × {shape[1]} values.')
    order = iter((first, second) if _sizes(image) == shape else (second, first))
    axes = (Axis("", None) if size == 1 else _as_axis(next(order)) for size in image.values.shape)
    return replace(image, axes=tuple(axes))


def _with_axes_among(scan: Scan, lines: Sequence[Scan], reading: Reading) -> Scan:
    """Where it lacks an axis, the one array of that length that runs one way is it."""
    axes, shape = list(scan.axes), tuple(scan.values.shape)
    for n, size in enumerate(shape):
        if axes[n].values is not None or size == 1:
            continue
        fitting = [s for s in lines if _sizes(s) == (size,) and is_monotonic(vector(s.values))]
        if len(fitting) == 1 == shape.count(size):
            axes[n] = _as_axis(fitting[0])
            reading.found.notes.append(f'took "{axes[n].label}" for an axis, by its length')
        elif fitting and len(_sizes(scan)) < 3:
            raise Unreadable(
                f"it does not say which of {listed(s.label for s in fitting)} is which axis. Name "
                'them in question.toml, that of the rows first: axes = ["…", "…"].'
            )
    return replace(scan, axes=tuple(axes))


def _as_axis(line: Scan) -> Axis:
    return Axis(line.label, vector(line.values))


def centres(values: Array, size: int) -> Array:
    """An axis that is one longer than its data holds the edges of the bins."""
    return np.asarray((values[1:] + values[:-1]) / 2) if len(values) == size + 1 else values
