"""What a beamline adds to a spectrum. Positions x and y run from 0 to 1 over the window."""

import numpy as np

from scipro_agent.spectra.arrays import Array, Random

# Over the widest spacing of replicas, 0.2, this allows a factor of 1.32. A replica has at most 0.7
# of its neighbour's weight, so the main band stays the brightest.
_STEEPEST_LOG_SLOPE = 1.4


def matrix_element(random: Random, x: Array, y: Array, contrast: float) -> Array:
    """M = exp(a random quadratic in x and y), which varies by a factor of `contrast` at most."""
    a, b, c, d, e = 2 * random.random_sample(5) - 1

    def exponent(x: Array, y: Array) -> Array:
        u, v = x[None, :] - 0.5, y[:, None] - 0.5
        return np.asarray(a * u + b * v + c * u**2 + d * v**2 + e * u * v)

    survey = np.linspace(0, 1, 101)
    scale = min(
        np.log(contrast) / np.ptp(exponent(survey, survey)),
        _STEEPEST_LOG_SLOPE / (abs(a) + abs(c) + abs(e) / 2),
    )
    return np.asarray(np.exp(scale * exponent(x, y)))


def inelastic_background(random: Random, x: Array, y: Array) -> Array:
    """B = (1 − a·y²)·(1 − b·(x − x₀)²): at most 1, and highest at the lowest energy."""
    fall, bow, centre = random.random_sample(3)
    return np.outer(1 - 0.7 * fall * y**2, 1 - 0.5 * bow * (x - centre) ** 2)


def detector_response(
    random: Random, expected: Array, gain_spread: float, bad_pixels: int, hot: float
) -> Array:
    """The mean counts that an imperfect detector reports in place of `expected`.

    Column gains scatter about 1 with the standard deviation `gain_spread`. Each bad pixel is
    either dead, or reads `hot` times the spectrum's maximum.
    """
    rows, columns = expected.shape
    faults = random.random_sample((bad_pixels, 3))
    seen = expected * random.normal(1, gain_spread, columns)
    for y, x, coin in faults:
        seen[int(y * rows), int(x * columns)] = hot * expected.max() if coin < 0.5 else 0
    return seen
