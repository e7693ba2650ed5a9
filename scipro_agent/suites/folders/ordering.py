"""Cropping and sorting a table's axes, with an array's answer following every move."""

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.findings import Findings, Unreadable
from scipro_agent.datafiles.table import Indices, Table
from scipro_agent.scoring.truth import Form, Numbers
from scipro_agent.suites.statement import Solved


def put_in_order(table: Table, answer: Numbers, form: Form, found: Findings) -> Solved:
    """Without empty borders, and with both axes ascending."""
    has_data = ~np.isnan(table.values.reshape(len(table.rows), -1))
    rows = _order(table.rows, np.ravel(has_data.any(axis=1)), "row", found)
    if form == "per_row":
        answer = _follow(answer, rows, len(table.rows), "row")
    if table.columns is None:
        if form == "per_column":
            raise Unreadable('it is a curve, whose points are rows. Use form = "per_row".')
        return table.taken(rows, None), answer
    columns = _order(table.columns, np.ravel(has_data.any(axis=0)), "column", found)
    if form == "per_column":
        answer = _follow(answer, columns, len(table.columns), "column")
    return table.taken(rows, columns), answer


def _order(
    axis: NDArray[np.float64], has_data: NDArray[np.bool_], noun: str, found: Findings
) -> Indices:
    """The positions to keep, in ascending order of their axis values."""
    order = np.argsort(axis, kind="stable")
    filled = np.flatnonzero(has_data[order])
    if len(filled) < 2:
        raise Unreadable(f"it needs at least two {noun}s that hold data.")
    order = order[filled[0] : filled[-1] + 1]
    if cropped := len(axis) - len(order):
        found.notes.append(f"left out {cropped} empty {noun}{'s' * (cropped > 1)} at the border")
    steps = np.diff(axis[np.sort(order)])
    if (steps < 0).any() and (steps > 0).any():
        found.warnings.append(f"the {noun}s are in no order, and were sorted by their axis values")
    elif (steps < 0).any():
        found.notes.append(f"turned the {noun}s round, so that they ascend")
    return order


def _follow(answer: Numbers, order: Indices, size: int, noun: str) -> list[float]:
    """An answer in the file's order, given with or without the empty border, in the new order."""
    values = np.ravel(answer)
    if len(values) == size:
        return list(map(float, values[order]))
    if len(values) == len(order):
        return list(map(float, values[np.argsort(np.argsort(order))]))
    raise Unreadable(
        f"it has {len(order)} {noun}s of data, but its answer in question.toml has {len(values)} "
        f"number{'s' * (len(values) != 1)}. Give one for each {noun}, with nan where there is none."
    )
