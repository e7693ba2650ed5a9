"""Domain A: a Fermi–Dirac fit of the spectrum summed over momentum."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares
from scipy.special import expit

from ..datafolder import Array, Spectrum
from .peaks import PeakFitFailed


def fit_edge(spectrum: Spectrum) -> float:
    """μ in I = b + (a + s·(E − μ)) / (1 + exp((E − μ)/w)), where w is kT with the resolution."""
    edc = spectrum.intensity.mean(axis=1)
    # The fit runs on an axis from 0 to 1, so that the size of the energies does not matter.
    low, span = spectrum.energy[0], np.ptp(spectrum.energy)
    x = (spectrum.energy - low) / span

    def residuals(parameters: Array) -> Array:
        level, width, step, slope, background = parameters
        occupation = expit((level - x) / width)
        return np.asarray(background + (step + slope * (x - level)) * occupation - edc)

    start = [x[_steepest_fall(edc)], 0.02, np.ptp(edc), 0, edc.min()]
    bounds = [-0.1, 1e-4, -np.inf, -np.inf, -np.inf], [1.1, 0.5, np.inf, np.inf, np.inf]
    fit = least_squares(residuals, start, bounds=bounds)
    level, _, step, _, _ = fit.x
    if step <= 3 * np.std(fit.fun) or not 0 < level < 1:
        raise PeakFitFailed("the summed spectrum has no Fermi edge")
    return float(low + level * span)


def fermi_level(spectrum: Spectrum) -> float:
    """The highest energy, unless the intensity has died away before it."""
    edc = spectrum.intensity.mean(axis=1)
    middle = edc.size // 2
    fall = middle + _steepest_fall(edc[middle:])
    return float(spectrum.energy[fall if edc[-3:].mean() < 0.4 * edc[fall] else -1])


def _steepest_fall(edc: Array) -> int:
    return int(gaussian_filter1d(edc, edc.size * 0.03, order=1, mode="nearest").argmin())
