"""Named streams of random numbers, and parameters drawn from the ranges in `questions/`."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

import numpy as np

from scipro_agent.spectra.arrays import Random

Purpose = Literal["evaluation", "training"]

Streams = Callable[..., Random]
"""Given any names, random numbers that depend on them, the suite and the seed alone."""


def streams_of(suite: str, seed: int, purpose: Purpose = "evaluation") -> Streams:
    """One seed's streams. No suite is named "training", so no evaluation seed reaches those."""
    return partial(stream, *([] if purpose == "evaluation" else ["training"]), suite, seed)


def stream(*names: object) -> Random:
    """Random numbers that depend on these names and on nothing that was drawn before."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return Random(np.random.PCG64(int.from_bytes(digest)))


class ParameterSampler:
    """Draws parameters uniformly: `sample("gap")` is a value from the range of that name."""

    def __init__(self, random: Random, ranges: Mapping[str, tuple[float, float]]) -> None:
        self.random = random
        self.ranges = ranges

    def __call__(self, name: str) -> float:
        """A value from the named range."""
        return self.between(*self.ranges[name])

    def between(self, low: float, high: float) -> float:
        # In Python's arithmetic, since compiled code may fuse these two steps on some processors.
        return low + (high - low) * self.random.random_sample()

    def whole(self, name: str) -> int:
        """A whole number from the named range, both ends included."""
        low, high = self.ranges[name]
        return int(self.between(low, high + 1))

    def sign(self) -> int:
        return 1 if self.random.random_sample() < 0.5 else -1
