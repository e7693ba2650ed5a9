"""Domain B: dispersions from Lorentzian fits of rows (MDCs) or columns (EDCs)."""

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from ..datafolder import Array, Spectrum
from .edge import fermi_level
from .peaks import (
    PeakFitFailed,
    bridged,
    fit_lorentzians,
    maxima,
    rough_half_width,
    smoothed,
    trace,
)


def dispersion(spectrum: Spectrum, *, replicas: bool = False) -> Array:
    """The momentum of the brightest band at each row."""
    return bridged(trace(spectrum.momentum, spectrum.intensity, crowded=replicas).centre)


def fermi_velocity(spectrum: Spectrum, *, degree: int = 1, replicas: bool = False) -> float:
    """dE/dk at the Fermi level, from a polynomial E(k) through the occupied part of the trace."""
    level = fermi_level(spectrum)
    occupied = spectrum.energy <= level
    energy, momentum = spectrum.energy[occupied], dispersion(spectrum, replicas=replicas)[occupied]
    # The scatter is in k, so k(E) is fitted first, and E(k) to the points that lie close to it.
    guide, kept = _polynomial(energy, momentum, degree + 1 if degree > 1 else 1)
    if np.ptp(guide(energy)) < 1e-3 * np.ptp(spectrum.momentum):
        raise PeakFitFailed("the band does not move with energy")
    band = Polynomial.fit(guide(energy[kept]), energy[kept], degree)
    return float(band.deriv()(guide(level)))


def band_energies(spectrum: Spectrum) -> Array:
    """The energy of the band at each column."""
    return bridged(trace(spectrum.energy, spectrum.intensity.T).centre)


def band_bottom(spectrum: Spectrum) -> float:
    return _least_energy(spectrum.momentum, spectrum.energy, spectrum.intensity.T, power=1)


def gap(spectrum: Spectrum) -> float:
    """The least energy of the upper branch, with the lower one folded onto it."""
    energy = spectrum.energy
    upper = energy >= 0
    if not 0.2 < upper.mean() < 0.8:
        raise PeakFitFailed("the energies do not run to both sides of the Fermi level")
    folded = [edc[upper] + np.interp(-energy[upper], energy, edc) for edc in spectrum.intensity.T]
    # E² = Δ² + v²(k − k_F)² is a parabola.
    return _least_energy(spectrum.momentum, energy[upper], np.array(folded), power=2)


def dirac_point(spectrum: Spectrum) -> float:
    """The energy at which the distance between the two branches, a V, comes to a point."""
    k = spectrum.momentum
    distance = np.full(spectrum.energy.size, np.nan)
    for row, guide in enumerate(smoothed(spectrum.intensity)):
        summits = maxima(guide, 0.3 * np.ptp(guide))[:2]
        if len(summits) == 2:
            width = rough_half_width(k, guide) / 2
            branches = fit_lorentzians(k, spectrum.intensity[row], list(k[summits]), width)
            distance[row] = np.ptp(branches.centre)
    resolved = np.isfinite(distance)
    if resolved.sum() < 4:
        raise PeakFitFailed("fewer than four rows show two branches")
    apexes = np.linspace(spectrum.energy[0], spectrum.energy[-1], 2001)
    arms = np.abs(spectrum.energy[resolved] - apexes[:, None]) + 1e-12
    slopes = np.median(distance[resolved] / arms, axis=1, keepdims=True)
    return float(apexes[np.abs(slopes * arms - distance[resolved]).sum(axis=1).argmin()])


def _least_energy(k: Array, energy: Array, edcs: Array, power: int) -> float:
    """The lowest E of a band whose E ** power is a parabola in k."""
    peaks = trace(energy, edcs)
    # Where the band has left the window, a column holds only its tail and noise.
    # The median keeps a hot pixel from outshining the band.
    brightness = smoothed(median_filter(edcs, 3)).max(axis=1)
    bright = np.isfinite(peaks.centre) & (brightness > (brightness.min() + brightness.max()) / 2)
    band, kept = _polynomial(k[bright], peaks.centre[bright] ** power, 2)
    followed = k[bright][kept]
    least = band(np.linspace(followed[0], followed[-1], 501)).min()
    return float(least if power == 1 else max(least, 0) ** (1 / power))


def _polynomial(x: Array, y: Array, degree: int) -> tuple[Polynomial, NDArray[np.intp]]:
    """A least-squares polynomial, fitted again without its outliers, and the points it kept."""
    if x.size < degree + 2:
        raise PeakFitFailed("too few curves show the band")
    kept = np.arange(x.size)
    for _ in range(3):
        curve = Polynomial.fit(x[kept], y[kept], degree)
        misses = np.abs(curve(x) - y)
        close = np.flatnonzero(misses <= 4 * np.median(misses))
        kept = close if close.size > degree else kept
    return curve, kept
