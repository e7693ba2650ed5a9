"""From a file in any format to a table or a curve, in the file's own order, names and units."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from scipro_agent.datafiles import delimited, files, frames
from scipro_agent.datafiles.files import DataFile, Reading, ReadOptions
from scipro_agent.datafiles.findings import Findings, Unreadable, quoted
from scipro_agent.datafiles.formats import (
    fits,
    hdf5,
    igor_binary,
    igor_text,
    jcamp_dx,
    mbs,
    netcdf3,
    numpy_arrays,
    scienta,
    specs,
    xlsx,
)
from scipro_agent.datafiles.labels import (
    are_alike,
    bracketed,
    label_of,
    role_of,
    standardise,
)
from scipro_agent.datafiles.scan import Array, Scan, load
from scipro_agent.datafiles.sweeps import first_repeat, is_monotonic, is_steady, one_sweep
from scipro_agent.datafiles.table import Table
from scipro_agent.scoring.units import conversion_factor

BINARY_FORMATS = [hdf5, netcdf3, fits, numpy_arrays, xlsx, igor_binary]
TEXT_FORMATS = [igor_text, scienta, specs, mbs, jcamp_dx]
"""Text in none of these goes to `delimited`, the general reader."""

_RESPONSE = re.compile(r"(?i)intensit|counts|signal|resist|conduct|absorb|transmi|magneti[sz]ation")
_CONTROL = re.compile(r"(?i)temperature|time|field|wave|angle|freq|.*(?:energy|shift)")


def read_file(path: Path, folder: Path, options: ReadOptions, found: Findings) -> Table:
    """The table or curve of a file inside `folder`. Raises `Unreadable` or `OSError`."""
    files.admit(path, folder, files.MAX_SCAN_BYTES)
    file = DataFile(path, options, found)
    # Axis values near the largest float overflow when subtracted, which no check here minds.
    with np.errstate(over="ignore", invalid="ignore"):
        if binary := next((one for one in BINARY_FORMATS if one.recognises(file)), None):
            with _through_a_library(binary), file.resources:
                scan = load(binary.read(file), options.slices, found)
        else:
            delimited.refuse_too_much_text(file)
            text = next((one for one in TEXT_FORMATS if one.recognises(file)), delimited)
            scan = load(text.read(file), options.slices, found)
        return _table_of(scan, file)


def read_object(data: object, options: ReadOptions, found: Findings) -> Table:
    """The table or curve of a DataArray, a DataFrame, a Series or an array."""
    reading = Reading(options, found)
    with np.errstate(over="ignore", invalid="ignore"):
        return _table_of(load(frames.scan_of(data, reading), options.slices, found), reading)


def read_delimited(text: str, options: ReadOptions, found: Findings) -> Table:
    """The table or curve of a piece of text."""
    reading = Reading(options, found)
    with np.errstate(over="ignore", invalid="ignore"):
        return _table_of(load(delimited.parse(text, reading), options.slices, found), reading)


@contextmanager
def _through_a_library(binary: ModuleType) -> Iterator[None]:
    """Turn a missing library, or whatever it raises over a damaged file, into a message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Unreadable:
        raise
    except ImportError as error:
        raise Unreadable(f"it is {binary.NAME}. {files.needs_the_extra(error)}") from None
    except Exception as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise Unreadable(f"it begins like {binary.NAME}, but cannot be read: {cause}") from error


def _table_of(scan: Scan, reading: Reading) -> Table:
    """One sweep of a loaded scan, under the names that the user gives its axes."""
    options, found = reading.options, reading.found
    if _looks_swapped(scan.table(), is_named=bool(options.axes)):
        found.doubt(
            "swapped_columns",
            "its second column looks like the axis, but the first is taken for it. To swap them, "
            'give their headings in question.toml, the axis first: axes = ["…", "…"]',
        )
    elif not (options.keeps_sweeps or options.rounded_axes):
        scan = one_sweep(scan, reading)
    if set(reading.unused_parts) - {1}:  # The first of one part is that part.
        wanted = quoted(reading.unused_parts[0])
        raise Unreadable(f"select asks for {wanted}, but it has no such part. Remove select.")
    table = scan.table()
    if table.columns is None:
        _check_repeats_in_a_curve(table.rows, found)
    elif not options.rounded_axes:
        _refuse_repeats(scan)
    return _with_names(table, options.axes, found) if options.axes else table


def _looks_swapped(table: Table, *, is_named: bool) -> bool:
    """Whether a curve's second column is its axis, by its steps or by the two headings."""
    if table.columns is not None:
        return False
    if len(table.rows) > 5 and is_steady(table.values) and not is_steady(table.rows):
        return True
    sounds_so = _RESPONSE.match(table.row_label) and _CONTROL.match(table.column_label)
    return bool(sounds_so) and not is_named and is_monotonic(table.values)


def _check_repeats_in_a_curve(x: Array, found: Findings) -> None:
    remark = f"its {len(x)} points have only {(distinct := len(np.unique(x)))} values of x"
    if distinct < len(x) / 4:
        raise Unreadable(f"{remark}, which is no curve. A list of pixels needs three columns.")
    if distinct < len(x):
        found.warnings.append(remark)


def _refuse_repeats(scan: Scan) -> None:
    remedy = "Remove one, or save the axis with more digits."
    for axis, noun in zip(scan.axes, ("rows", "columns"), strict=True):
        if axis.values is not None and (repeat := first_repeat(axis.values)):
            value = f"the axis value {axis.values[repeat[0]]:g}"
            earlier, later = (None, None) if axis.lines is None else axis.lines[list(repeat)]
            if earlier == later:
                raise Unreadable(f"two {noun} have {value}. {remedy}", later)
            raise Unreadable(f"line {earlier} has {value} too. {remedy}", later)


def _with_names(table: Table, axes: Sequence[str], found: Findings) -> Table:
    """A file that has the same names knows better which is which, and may add their units."""
    own = table.row_label, table.column_label
    names = [label_of(name) for name in axes[:2]]
    if sum(map(are_alike, own, names[::-1])) > sum(map(are_alike, own, names)):
        if table.columns is None:
            raise Unreadable(f'its axis is "{own[0]}", which axes must list first.')
        names.reverse()
    for index, (label, name) in enumerate(zip(own, names, strict=True)):
        if are_alike(label, name) and not bracketed(name):
            names[index] = label
        elif _contradict(label, name):
            found.doubt("renamed_axis", f'axes renames "{label}" to "{name}", and converts nothing')
    return replace(table, row_label=names[0], column_label=names[1])


def _contradict(own: str, given: str) -> bool:
    """Whether a new name says that the axis measures something else, or is in another unit."""
    if not own or own == given:
        return False
    role, new_role = role_of(own), role_of(given)
    if role and new_role and role != new_role:
        return True
    if role in ("energy", "momentum") and (standard := standardise(own, role)):
        # A name without a unit is taken to be in eV or Å⁻¹, so it may not hide meV either.
        _, factor = standardise(given, role) or ("", None if bracketed(given) else 1.0)
        return factor != standard[1]
    unit, new_unit = bracketed(own), bracketed(given)
    return bool(unit and new_unit and conversion_factor(unit, new_unit) != 1)
