"""Data that are in memory, as xarray, pandas or NumPy hold them."""

from typing import Any

import numpy as np

from scipro_agent.datafiles import delimited
from scipro_agent.datafiles.arrays import bare
from scipro_agent.datafiles.files import Reading, refuse_too_many_cells
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.labels import label_of, variable_label
from scipro_agent.datafiles.scan import Axis, Scan, as_floats


def scan_of(data: Any, reading: Reading) -> Scan:
    """Told by their attributes, so that neither library is loaded for the other's sake."""
    if isinstance(data, np.ndarray):
        return bare(data)
    if hasattr(data, "data_vars"):
        data = reading.choose({str(name): data[name] for name in data.data_vars}, "variables")
    if hasattr(data, "dims") and hasattr(data, "coords"):
        axes = tuple(_coordinate(data, name) for name in data.dims)
        return Scan(axes, data.variable, variable_label(data.name, data.attrs))
    if hasattr(data, "to_frame") and hasattr(data, "iloc"):
        return _series(data, reading)
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        return _frame(data, reading)
    raise Unreadable(
        f"it is of the type {type(data).__name__}. Give an xarray.DataArray, a pandas DataFrame "
        "or Series, or the path of a file."
    )


def _coordinate(array: Any, name: str) -> Axis:
    if name not in array.coords:
        return Axis(label_of(name), None)
    return Axis(variable_label(name, array[name].attrs), as_floats(array[name].to_numpy()))


def _series(series: Any, reading: Reading) -> Scan:
    if series.index.nlevels > 1:
        return _frame(series.to_frame(series.name or "values"), reading)
    return Scan((_index(series.index),), _numbers(series), label_of(series.name))


def _frame(frame: Any, reading: Reading) -> Scan:
    refuse_too_many_cells(frame.shape)
    if frame.columns.dtype.kind in "iuf" and frame.index.nlevels == 1 and frame.shape[1] > 1:
        return Scan((_index(frame.index), _index(frame.columns)), _numbers(frame))
    # Named columns mean what they would in a file. Filtering or sorting leaves row numbers behind.
    is_numbered = frame.index.name is None and frame.index.dtype.kind in "iu"
    has_axis = not (is_numbered and frame.shape[1] > 1) and not _only_counts(frame.index)
    try:
        return delimited.parse(frame.to_csv(index=has_axis), reading, decimal=".")
    except Unreadable as error:
        raise Unreadable(str(error)) from None  # without a line, which the user never saw


def _index(index: Any) -> Axis:
    return Axis(label_of(index.name), None if _only_counts(index) else _numbers(index))


def _only_counts(index: Any) -> bool:
    return index.name is None and type(index).__name__ == "RangeIndex"


def _numbers(data: Any) -> Any:
    values = data.to_numpy()
    if values.dtype.kind == "O":  # which pandas makes of its own missing value
        try:
            values = data.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise Unreadable("it holds values that are no numbers.") from None
    return as_floats(values)
