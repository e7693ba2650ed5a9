"""Lorentzian fits of single curves, and of every row of an image."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, median_filter
from scipy.optimize import leastsq

from ..datafolder import Array


class PeakFitFailed(Exception):
    """The data do not show what the method looks for."""


class Peaks(NamedTuple):
    """One element for each peak; NaN where its fit failed."""

    centre: Array
    half_width: Array
    height: Array


def fit_lorentzians(x: Array, y: Array, centres: list[float], half_width: float) -> Peaks:
    """Fit y = b + Σ h / (1 + ((x − x₀)/w)²), from one starting x₀ for each peak."""

    def shapes(parameters: Array) -> tuple[Array, Array, Array, Array]:
        centre, width, height = parameters[1:].reshape(3, -1, 1)
        distance = (x - centre) / width
        return distance, 1 / (1 + distance**2), width, height

    def residuals(parameters: Array) -> Array:
        _, shape, _, height = shapes(parameters)
        return np.asarray(parameters[0] + (height * shape).sum(axis=0) - y)

    def derivatives(parameters: Array) -> Array:
        distance, shape, width, height = shapes(parameters)
        by_centre = 2 * height * distance * shape**2 / width
        return np.concatenate([np.ones((1, x.size)), by_centre, by_centre * distance, shape])

    floor = y.min()
    heights = np.interp(centres, x, y) - floor + 1e-6
    start = np.array([floor, *centres, *[half_width] * len(centres), *heights])
    if x.size <= start.size:
        return Peaks(*np.full((3, len(centres)), np.nan))
    with np.errstate(all="ignore"):
        # With full output, a fit that stops early is returned without a warning.
        fitted = leastsq(
            residuals,
            start,
            Dfun=derivatives,
            col_deriv=True,
            full_output=True,
            ftol=1e-6,
            maxfev=60,
        )[0]
    centre, width, height = fitted[1:].reshape(3, -1)
    sound = (height > 0) & (x[0] <= centre) & (centre <= x[-1]) & (abs(width) < np.ptp(x))
    return Peaks(*np.where(sound, [centre, abs(width), height], np.nan))


def trace(x: Array, curves: Array, *, crowded: bool = False) -> Peaks:
    """One Lorentzian for the brightest peak of each curve.

    If that peak is `crowded` by others, only the stretch between its two valleys is fitted.
    """
    smooth = smoothed(curves)
    summits = median_filter(smooth.argmax(axis=1), 5, mode="nearest")
    fits = []
    for curve, guide, summit in zip(curves, smooth, summits, strict=True):
        part = _between_valleys(guide, summit) if crowded else slice(None)
        width = rough_half_width(x[part], guide[part])
        fits.append(fit_lorentzians(x[part], curve[part], [x[summit]], width))
    return Peaks(*np.concatenate(fits, axis=1))


def smoothed(curves: Array) -> Array:
    """For starting values only: blurred over about a hundredth of the window."""
    return np.asarray(gaussian_filter(curves, np.array(curves.shape) * 0.012, mode="nearest"))


def rough_half_width(x: Array, y: Array) -> float:
    above_half = int(np.count_nonzero(y > (y.max() + np.median(y)) / 2))
    return float(max(above_half, 2) * np.ptp(x) / x.size / 2)


def bridged(values: Array) -> Array:
    """The values with each failed fit replaced by interpolation between its neighbours."""
    good = np.flatnonzero(np.isfinite(values))
    if good.size < 3:
        raise PeakFitFailed("a Lorentzian fits fewer than three of the curves")
    return np.asarray(np.interp(np.arange(values.size), good, values[good]))


def maxima(y: Array, least_prominence: float) -> list[int]:
    """The peaks that stand this far above the ground on both sides, most prominent first."""
    # scipy.signal has find_peaks, but importing it takes longer than a whole question.
    prominences = {}
    for summit in np.flatnonzero((y[1:-1] > y[:-2]) & (y[1:-1] >= y[2:])) + 1:
        sides = y[summit::-1], y[summit:]
        ground = max(side[np.maximum.accumulate(side) <= y[summit]].min() for side in sides)
        if y[summit] - ground >= least_prominence:
            prominences[int(summit)] = y[summit] - ground
    return sorted(prominences, key=lambda summit: -prominences[summit])


def _between_valleys(y: Array, summit: int) -> slice:
    valleys = np.array([0, *maxima(-y, 0.05 * np.ptp(y)), y.size - 1])
    left = valleys[valleys <= summit].max()
    right = valleys[valleys >= summit].min()
    return slice(left, right + 1)
