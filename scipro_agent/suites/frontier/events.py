"""What `grains` and `jitter` share: a set of distinct curves, and the files of an event list."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.events import Indices
from scipro_agent.suites.frontier.ladder import Ladder
from scipro_agent.suites.sampling import ParameterSampler

_STEPS_PER_UNIT = 1000


def draw_curves(
    random: Random,
    ladder: Ladder,
    rung: Mapping[str, Any],
    spreads: Array,
    values: Callable[[Array], Array],
    distance: Callable[[Array, Array], Array],
) -> tuple[Array, Array]:
    """The Fourier coefficients and the weights of as many curves as the rung's dial says.

    A curve has a uniform constant term, and normal terms with these `spreads`. It is drawn again
    if its `values` leave the ladder's window, or if its `distance` from an earlier one is small.
    """
    uniform = ParameterSampler(random, ladder.ranges)
    low, high = ladder.ranges["window"]
    curves = np.empty((0, 1 + spreads.size))
    while len(curves) < rung[ladder.dial]:
        curve = np.r_[uniform("window"), spreads * random.standard_normal(spreads.size)]
        reached = values(curve)
        is_inside = low < reached.min() and reached.max() < high
        if is_inside and (distance(curve, curves) > rung["separation"]).all():
            curves = np.vstack([curves, curve])
    return curves, np.array([uniform("weight") for _ in curves])


def event_files(
    ladder: Ladder, rung: Mapping[str, Any], header: str, frame: Indices, *coordinates: Array
) -> dict[str, str]:
    """events.csv, and setup.json with those numbers of the statement that a script needs."""
    stated = {name: rung[name] for name in ("fewest", "most", "separation")}
    setup = {**stated, **ladder.constants, **ladder.ranges}
    return {
        "events.csv": f"{header}\n{_rows(frame, *coordinates)}",
        "setup.json": json.dumps(setup) + "\n",
    }


def _rows(frame: Indices, *coordinates: Array) -> str:
    """Lines of CSV, with the coordinates to three decimals."""
    columns = [_cells(frame, str)]
    for values in coordinates:
        steps = np.rint(values * _STEPS_PER_UNIT).astype(np.intp)
        columns.append(_cells(steps, lambda step: f",{step / _STEPS_PER_UNIT:.3f}"))
    characters = np.hstack([*columns, np.full((frame.size, 1), ord("\n"), np.uint8)])
    return bytes(characters[characters != 0]).decode()


def _cells(numbers: Indices, write: Callable[[int], str]) -> NDArray[np.uint8]:
    """A row of bytes for each number, padded with zeros. Each value is written only once."""
    least = numbers.min()
    texts = np.array([write(number) for number in range(least, numbers.max() + 1)], dtype=bytes)
    return np.asarray(texts[numbers - least].view(np.uint8).reshape(numbers.size, -1))
