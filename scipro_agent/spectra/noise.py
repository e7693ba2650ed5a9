"""The two kinds of noise: the paper's Gaussian spots, and counting statistics."""

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.blur import Smear


def spot_noise(
    random: Random, across: Smear, down: Smear, occupation: Array, spots: int, spread: float
) -> Array:
    """A sum of Gaussian spots with the smears' σ, scaled to a mean of 1 over the pixels.

    `spots` is how many fall inside the window; the overhang gets them at the same density.
    Amplitudes are uniform in 1 ± `spread`, times the `occupation` at each of `down.fine`. Centres
    sit on the fine grid, which turns the sum into a convolution.
    """
    shape = down.fine.size, across.fine.size
    overhang = np.ptp(down.fine) / np.ptp(down.pixels) * np.ptp(across.fine) / np.ptp(across.pixels)
    place, strength = random.random_sample((2, round(spots * overhang)))
    cells = shape[0] * shape[1]
    amplitudes = np.bincount((place * cells).astype(int), 1 + spread * (2 * strength - 1), cells)
    noise = across(down(amplitudes.reshape(shape) * occupation[:, None]).T).T
    return noise / float(noise.mean())


def counting_noise(random: Random, expected: Array) -> Array:
    """Poisson counts with these means."""
    # A mean of exactly 0 uses up no random number, so a last bit must not decide which are 0.
    return random.poisson(expected.round(6)).astype(np.float64)
