"""Domains C and D: the widths of the rows' Lorentzians, and where they rise fastest."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from ..datafolder import Array, Spectrum
from .edge import fermi_level
from .peaks import PeakFitFailed, bridged, trace

_PHONON_RANGE = (0.015, 0.15)
"""In eV below the Fermi level: the bounds of the search."""
_SMOOTHING = 0.004
_LEAST_SEPARATION = 0.018


def half_widths(spectrum: Spectrum) -> Array:
    """The fitted half width at each row. As in the paper, the blur is not taken out."""
    return bridged(trace(spectrum.momentum, spectrum.intensity).half_width)


def width_convention(examples: list[tuple[Spectrum, Array]]) -> int:
    """2 if the examples' answers are full widths, and otherwise 1."""
    ratios = []
    for spectrum, stated in examples:
        fitted = trace(spectrum.momentum, spectrum.intensity).half_width
        ratios += [ratio for ratio in stated / fitted if np.isfinite(ratio)]
    return 2 if ratios and np.median(ratios) > np.sqrt(2) else 1


def phonon(spectrum: Spectrum) -> float:
    return float(phonons(spectrum, 1)[0])


def phonons(spectrum: Spectrum, count: int) -> Array:
    """The energies at which the width grows fastest on the way down from the Fermi level."""
    energy = spectrum.energy
    step = np.ptp(energy) / (energy.size - 1)
    widths = median_filter(half_widths(spectrum), 3, mode="nearest")
    growth = -gaussian_filter1d(widths, max(_SMOOTHING / step, 0.5), order=1, mode="nearest")
    binding = fermi_level(spectrum) - energy
    searched = (binding >= _PHONON_RANGE[0]) & (binding <= _PHONON_RANGE[1])
    found = []
    for _ in range(count):
        if not searched.any():
            raise PeakFitFailed("the window is too shallow for the search for phonons")
        found.append(energy[searched][growth[searched].argmax()])
        searched &= np.abs(energy - found[-1]) >= _LEAST_SEPARATION
    return np.sort(found)
