"""How an axis runs: in even steps, with repeats, or to and fro in several sweeps."""

from collections import Counter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.files import Reading
from scipro_agent.datafiles.scan import Array, Scan

_JITTER = 0.05
"""The share of its range by which an axis may step back, as a measured temperature does."""
_FEWEST_POINTS = 3


def is_steady(values: Array) -> bool:
    """Whether they run one way in steps of about one size, as an axis does."""
    steps = np.diff(values) * np.sign(values[-1:] - values[:1])
    return len(steps) > 0 and bool(0 < steps.max() < 3 * steps.min())


def is_monotonic(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def counts_up(values: Array) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def first_repeat(values: Array | NDArray[np.intp]) -> tuple[int, int] | None:
    order = np.argsort(values, kind="stable")
    ties = np.flatnonzero(np.diff(values[order]) == 0)
    return (int(order[ties[0]]), int(order[ties[0] + 1])) if len(ties) else None


def one_sweep(scan: Scan, reading: Reading) -> Scan:
    """The sweep that the user selects, where an axis goes over the same ground more than once.

    Sorted into one, the branches of a hysteresis loop would make a zigzag that was never measured.
    """
    for dimension, axis in enumerate(scan.axes):
        assert axis.values is not None
        if sweeps := _sweeps(axis.values):
            turn = next(iter(sweeps.values())).stop - 1
            line = None if axis.lines is None else int(axis.lines[turn])
            noun = f"sweeps, and turns {'here' if line else f'at point {turn + 1}'}"
            noun += f", at {axis.values[turn]:g}"
            return scan.along(dimension, reading.choose(sweeps, noun, line))
    return scan


def _sweeps(axis: Array) -> dict[str, slice]:
    """Each sweep by its name. None where the points are in one order, or in no order at all."""
    turns = _turns(axis)
    # A single step is the jump back to the start, or one point out of its place.
    legs = [slice(a, b + 1) for a, b in pairwise(turns) if b + 1 - a >= _FEWEST_POINTS]
    is_shuffled = len(axis) < 4 * (len(legs) - 1) or len(turns) > 2 * len(legs) + 2
    if is_shuffled or not any(_overlap(axis[a], axis[b]) for a, b in pairwise(legs)):
        return {}
    ways = ["rising" if axis[leg][-1] > axis[leg][0] else "falling" for leg in legs]
    total, seen, named = Counter(ways), Counter[str](), {}
    for way, leg in zip(ways, legs, strict=True):
        seen[way] += 1
        named[f"{way} {seen[way]}" if total[way] > 1 else way] = leg
    return named


def _turns(axis: Array) -> list[int]:
    """The first point, each point from which the axis goes back by more than jitter, the last."""
    steps = np.sign(np.diff(axis))
    moves = np.flatnonzero(steps)
    extremes = moves[1:][np.diff(steps[moves]) != 0]
    jitter, last = _JITTER * np.ptp(axis), len(axis) - 1
    turns, furthest, way = [0], 0, 0.0
    for index in [*extremes.tolist(), last]:
        step = axis[index] - axis[furthest]
        if step * way > 0:
            furthest = index
        elif abs(step) > jitter:
            turns += [furthest] * bool(way)
            furthest, way = index, np.sign(step)
    return [*turns, last]


def _overlap(first: Array, second: Array) -> bool:
    low, high = max(first.min(), second.min()), min(first.max(), second.max())
    inside = (np.count_nonzero((leg >= low) & (leg <= high)) for leg in (first, second))
    return bool(min(inside) >= _FEWEST_POINTS)
