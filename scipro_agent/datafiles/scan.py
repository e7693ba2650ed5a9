"""The labelled array that every reader returns, and the table or curve that is cut from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.files import refuse_too_many_cells
from scipro_agent.datafiles.findings import Findings, Unreadable, listed, quoted
from scipro_agent.datafiles.labels import are_alike, role_of
from scipro_agent.datafiles.table import Table

Array = NDArray[np.float64]

_NO_AXES = (
    "it gives no values for {}. Save the data with their axes, or give make_question an "
    "xarray.DataArray that has them."
)


@dataclass(frozen=True, eq=False)
class Axis:
    """One dimension of a scan. A name that the file does not give is ""."""

    label: str
    values: Array | None
    lines: NDArray[np.int64] | None = None
    """In a text file, the line of each value."""


@dataclass(frozen=True, eq=False)
class Scan:
    """An array of any number of axes, in its file's own order, names and units."""

    axes: tuple[Axis, ...]
    values: Any
    """An array, or anything with a shape that loads the part for which it is indexed."""
    label: str = ""
    """The name of the values."""

    def table(self) -> Table:
        """A loaded scan of one axis or two, as a curve or a table."""
        rows, *others = self.axes
        assert rows.values is not None
        if not others:
            return Table(rows.label, self.label, rows.values, None, self.values)
        return Table(rows.label, others[0].label, rows.values, others[0].values, self.values)

    def along(self, dimension: int, part: slice) -> "Scan":
        """A stretch of one axis of a loaded scan."""
        axes, old = list(self.axes), self.axes[dimension]
        assert old.values is not None
        axes[dimension] = Axis(old.label, old.values[part])
        index = (*[slice(None)] * dimension, part)
        return replace(self, axes=tuple(axes), values=self.values[index])


def curve(x_label: str, x: Any, y_label: str, y: Any) -> Scan:
    return Scan((Axis(x_label, as_floats(x)),), y, y_label)


def even_axis(first: float, step: float, size: int) -> Array:
    """Evenly spaced values, without the rounding errors of their sums."""
    axis = first + step * np.arange(size, dtype=float)
    if size > 1 and not (np.isfinite(axis).all() and np.diff(axis).all()):
        raise Unreadable("the step of one of its axes is zero, or no number.")
    largest = np.abs(axis).max(initial=0)
    return axis.round(12 - int(np.ceil(np.log10(largest)))) if 1e-99 < largest < 1e99 else axis


def load(scan: Scan, slices: Mapping[str, float], found: Findings) -> Scan:
    """A scan of one axis or two, in memory: without axes of length one, and cut at `slices`."""
    shape = tuple(scan.values.shape)
    refuse_too_many_cells(shape)
    if 0 in shape:
        raise Unreadable("it holds no numbers.")
    for axis, size in zip(scan.axes, shape, strict=True):
        if axis.values is not None and axis.values.shape != (size,):
            raise Unreadable(f'its axis "{axis.label}" has {axis.values.size} values for {size}.')
    index: list[int | slice] = [0 if size == 1 else slice(None) for size in shape]
    labels = [axis.label or f"axis {n}" for n, axis in enumerate(scan.axes, 1)]
    for name, place in slices.items():
        n = find_axis(name, labels, "select")
        index[n] = _nearest(scan.axes[n], labels[n], shape[n], place, found)
    kept = [n for n, part in enumerate(index) if isinstance(part, slice)]
    if len(kept) > 2:
        shortest = min(kept, key=shape.__getitem__)
        middle = _positions(scan.axes[shortest], shape[shortest])[shape[shortest] // 2]
        ranges = (_spanned(labels[n], _positions(scan.axes[n], shape[n])) for n in kept)
        raise Unreadable(
            f"it is a scan of {len(kept)} axes: {'; '.join(ranges)}. Choose a slice in "
            f'question.toml, as in select = {{ "{labels[shortest]}" = {middle:g} }}.'
        )
    if not kept:
        raise Unreadable("it holds a single number, which is neither a table nor a curve.")
    refuse_too_many_cells([shape[n] for n in kept])
    axes = tuple(scan.axes[n] for n in kept)
    is_bare = all(axis.values is None for axis in axes)
    if is_bare and len(kept) == 2 and 2 in (shape[n] for n in kept):
        pair = as_floats(scan.values[tuple(index)])
        x, y = pair.T if pair.shape[1] == 2 else pair
        return _checked(curve("", x, "", y))
    if lacking := [labels[n] for n in kept if scan.axes[n].values is None]:
        raise Unreadable(_NO_AXES.format("its axes" if is_bare else f'its axis "{lacking[0]}"'))
    return _checked(Scan(axes, as_floats(scan.values[tuple(index)]), scan.label))


def find_axis(name: str, labels: Sequence[str], key: str) -> int:
    """The place of the axis that the user calls by its label, or by what it measures."""
    for places in (
        [n for n, label in enumerate(labels) if label == name],
        [n for n, label in enumerate(labels) if are_alike(label, name)],
        (n for n, label in enumerate(labels) if role_of(label) == name.lower()),
    ):
        if len(matches := list(places)) == 1:
            return matches[0]
    raise Unreadable(f"{key} names the axis {quoted(name)}, but its axes are {listed(labels)}.")


def _positions(axis: Axis, size: int) -> Array:
    return np.arange(size, dtype=float) if axis.values is None else axis.values


def _spanned(label: str, values: Array) -> str:
    return f'"{label}", {len(values)} values from {values[0]:g} to {values[-1]:g}'


def _nearest(axis: Axis, label: str, size: int, place: float, found: Findings) -> int:
    values = _positions(axis, size)
    index = int(np.argmin(np.abs(values - place)))
    half_step = np.ptp(values) / max(size - 1, 1) / 2
    if not values.min() - half_step <= place <= values.max() + half_step:
        raise Unreadable(f"select asks for {place:g}, but its axis is {_spanned(label, values)}.")
    if np.count_nonzero(values == values[index]) > 1:
        raise Unreadable(f'it has several slices at "{label}" = {values[index]:g}.')
    found.notes.append(f'selected the slice at "{label}" = {values[index]:g}')
    return index


def _checked(scan: Scan) -> Scan:
    for axis in scan.axes:
        if axis.values is not None and not np.isfinite(axis.values).all():
            raise Unreadable("one of its axis values is missing or infinite.")
    if np.isinf(scan.values).any():
        raise Unreadable("one of its numbers is infinite. Make it NaN.")
    return scan


def as_floats(array: Any) -> Array:
    """Real numbers in double precision, where a stored single such as 16.6 is still 16.6."""
    stored = np.asanyarray(array)
    if stored.dtype.kind not in "biuf":
        raise Unreadable(f"it holds values of the type {stored.dtype}, which are no real numbers.")
    values: Array = np.ma.filled(stored.astype(np.float64, copy=False), np.nan)
    if stored.dtype.kind == "f" and stored.dtype.itemsize == 4:
        exact, values = values, significant(values, 7)
        for digits in 8, 9:
            is_changed = values.astype(np.float32) != exact
            values[is_changed] = significant(exact[is_changed], digits)
    return np.asarray(values)


def significant(values: Array, digits: int) -> Array:
    """Rounded to this many significant digits."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10 ** np.abs(places)  # a whole number, and so exact
        rounded = np.where(
            places > 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale
        )
    return np.where(np.isfinite(rounded), rounded, values)
