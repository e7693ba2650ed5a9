"""Counting electrons one by one, in frames."""

import numpy as np
from numpy.typing import NDArray

from scipro_agent.spectra.arrays import Array, Random

Indices = NDArray[np.intp]


def frame_numbers(random: Random, electrons: int, mean: float) -> Indices:
    """The frame of each electron, from 0 up, where frames catch `mean` electrons on average.

    Every electron falls in a frame at random, so the counts are Poisson but for their fixed
    sum. Frames that catch nothing get no number.
    """
    frames = round(electrons / mean)
    counts = np.bincount((frames * random.random_sample(electrons)).astype(np.intp))
    counts = counts[counts > 0]
    return np.repeat(np.arange(counts.size), counts)


def choose(random: Random, weights: Array, count: int) -> Indices:
    """`count` indices, each with a probability in proportion to its weight."""
    steps = np.cumsum(weights)
    return np.asarray(np.searchsorted(steps[:-1], steps[-1] * random.random_sample(count)))
