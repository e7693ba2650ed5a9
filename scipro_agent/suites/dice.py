"""Random draws from the named ranges in `questions/`."""

import hashlib
from collections.abc import Mapping

import numpy as np

from scipro_agent.spectra.arrays import Random


def stream(*names: object) -> Random:
    """Random numbers that depend on these names and on nothing that was drawn before."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return Random(np.random.PCG64(int.from_bytes(digest)))


class Dice:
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
