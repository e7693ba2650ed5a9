"""What a run of numbers looks like."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def is_steady(values: Array) -> bool:
    """Whether they run one way in steps of about one size, as an axis does."""
    steps = np.diff(values) * np.sign(values[-1:] - values[:1])
    return len(steps) > 0 and bool(0 < steps.max() < 3 * steps.min())


def counts_up(values: Array) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def first_repeat(values: Array | NDArray[np.intp]) -> tuple[int, int] | None:
    order = np.argsort(values, kind="stable")
    ties = np.flatnonzero(np.diff(values[order]) == 0)
    return (int(order[ties[0]]), int(order[ties[0] + 1])) if len(ties) else None
