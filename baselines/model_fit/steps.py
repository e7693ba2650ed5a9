"""A Fermi edge on a steep or curved background: found by how it looks from close by, and fitted."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.optimize import least_squares
from scipy.special import expit, ndtr

from ..datafolder import Array
from .image import FitFailed, Image
from .model import Values

_CLEAR = 22
"""By how much, in χ², a step must beat a smooth curve with as many terms."""
_FAINTEST = 0.002
"""The least share of the brightest intensity that an edge above another step may have."""
_TERM_PRICE = 6
"""What a term of a polynomial must gain, in χ²."""
_MODEL_ERROR = 0.001
"""No fit is trusted beyond this share of the intensity, however clean the data."""


@dataclass(frozen=True)
class SharpStep:
    """A step down, in window units."""

    level: float
    width: float
    height: float
    evidence: float


@dataclass(frozen=True)
class SlopingEdge:
    """A fit of polynomial × Fermi function + polynomial."""

    values: Values
    error: float
    cost: float
    is_flat: bool
    """The data call for no more than a constant on either side."""
    is_on_its_bound: bool

    def uncertainty(self, read: Callable[[Values], Array]) -> float:
        moved = read({"fermi": self.values["fermi"] + self.error})
        return float(np.abs(moved - read(self.values)).max())


def last_sharp_step(curve: Image, clear: float = _CLEAR) -> SharpStep | None:
    """The flank of a bright band may be a taller step, but nothing is occupied above E_F."""
    means, known = curve.values[:, 0], _known(curve)
    steps = [
        step
        for width in np.geomspace(0.35, max(0.04 * means.size, 1.5), 9)
        for reach in {round(max(7 * width, 8)), round(max(12 * width, 20))}
        for step in _steps(curve.y, means, known, width, reach)
        if step.evidence > clear
    ]
    distinct: list[SharpStep] = []
    for step in sorted(steps, key=lambda step: -step.evidence):
        if all(abs(step.level - s.level) > 4 * max(step.width, s.width) for s in distinct):
            distinct.append(step)
    credible = distinct[:1] + [step for step in distinct[1:] if ends_the_spectrum(step, curve)]
    return max(credible, key=lambda step: step.level, default=None)


def ends_the_spectrum(step: SharpStep, curve: Image) -> bool:
    """Whether all is smooth above the step, as it is not above the flank of a spot of noise."""
    above = _known(curve) & (curve.y > step.level + 3 * step.width)
    y, means = curve.y[above], curve.values[above, 0]
    below = _known(curve) & (curve.y < step.level - 2 * step.width)
    if y.size < 4 or step.height < _FAINTEST:
        return False
    if curve.values[below, 0].min() < means[:3].mean() + 0.4 * step.height:
        return False
    return bool(np.std(means - Polynomial.fit(y, means, 2)(y)) < 0.15 * step.height)


def _known(curve: Image) -> NDArray[np.bool_]:
    """The measured rows. Zeros at the top that set in abruptly are padding, and no edge."""
    means = curve.values[:, 0]
    is_trailing = np.cumsum(means[::-1] != 0)[::-1] == 0
    last = means[~is_trailing][-10:]
    is_padded = last.size > 1 and last[-1] > 3 * np.median(np.abs(np.diff(last)))
    return np.asarray((curve.coverage[:, 0] > 0) & ~(is_trailing & is_padded))


def _steps(
    y: Array, means: Array, known: NDArray[np.bool_], width: float, reach: int
) -> list[SharpStep]:
    """The steps down of this width, judged within `reach` of each row. Both are in rows."""
    offsets = np.arange(-reach, reach + 1)
    data, weights = (
        sliding_window_view(np.pad(layer.astype(float), reach), offsets.size)
        for layer in (means, known)
    )
    t, filled = offsets / reach, expit(-offsets / width)
    stepped = np.array([filled, filled * t, t**0, t, t**2])
    (height, *_), misfit = _regression(stepped, data, weights)
    _, smooth_misfit = _regression(t ** np.arange(5)[:, None], data, weights)
    counts = weights.sum(axis=1)
    # Among thousands of short stretches, some fit far better than their noise by chance.
    roughness = np.pad(np.diff(means, 4), 2, mode="reflect") ** 2 / 70
    noise = median_filter(roughness, 41, mode="reflect") / 0.455  # the median of χ² with one degree
    variance = np.maximum(misfit / np.maximum(counts - 5, 1), noise) + 1e-14
    evidence = (smooth_misfit - misfit) / variance
    before, after = (weights[:, side * offsets > 2 * width].sum(axis=1) for side in (-1, 1))
    is_clear = (evidence > 0) & (height > 0) & (before >= 4) & (after >= 3)
    # At the window's end, a few points of noise would pass for a plateau.
    is_clear &= (np.minimum(before, after) >= 8) | (evidence > 3 * _CLEAR)
    is_clear &= height > 5 * np.sqrt(variance)
    row = y[1] - y[0]
    return [SharpStep(y[n], width * row, height[n], evidence[n]) for n in np.flatnonzero(is_clear)]


def fit_sloping_edge(curve: Image, level: float, width: float) -> SlopingEdge:
    """With as few terms above and below the edge as the data allow."""
    row = curve.y[1] - curve.y[0]
    for _ in range(2):  # The second time, the window fits the edge as it turned out.
        near = _known(curve) & (np.abs(curve.y - level) <= max(9 * width, 12 * row))
        y, means = curve.y[near], curve.values[near, 0]
        terms = [t for t in product((1, 2, 3, 4), (1, 2, 3)) if sum(t) + 5 < y.size]
        if not terms:
            raise FitFailed("too few energies lie near the Fermi edge")
        fits = [_fit_terms(y, means, level, width, *counts) for counts in terms]
        # Smooth noise holds fewer independent points, and so justifies fewer terms.
        left = min((residual for _, residual in fits), key=lambda r: r @ r)
        likeness = np.clip(left[1:] @ left[:-1] / (left @ left + 1e-30), 0, 0.95)
        points = y.size * (1 - likeness) / (1 + likeness)
        prices = [_TERM_PRICE * sum(counts) for counts in terms]
        scores = [points * math.log(f.cost) + p for (f, _), p in zip(fits, prices, strict=True)]
        best = fits[int(np.argmin(scores))][0]
        if best.is_on_its_bound:
            raise FitFailed("the fit of the Fermi edge ran to the end of its window")
        level, width = best.values["fermi"], best.values["width"]
    return best


def _fit_terms(
    y: Array, means: Array, level: float, width: float, occupied: int, background: int
) -> tuple[SlopingEdge, Array]:
    """The fit with so many terms in each polynomial, and its residuals."""
    powers = ((y - level) / np.ptp(y)) ** np.arange(4)[:, None]
    # Counting noise grows with the intensity.
    smooth = np.abs(uniform_filter1d(means, 5, mode="nearest"))
    weights = (smooth / smooth.max() + 0.1) ** -0.5 / smooth.max()

    def residuals(parameters: Array) -> Array:
        shift, log_stretch, gaussian = parameters
        x = ((level - y) / width + shift) / math.exp(log_stretch)
        filled = (1 - gaussian) * expit(x) + gaussian * ndtr(x / 1.7)
        design = (np.vstack([filled * powers[:occupied], powers[:background]]) * weights).T
        data = means * weights
        return np.asarray(data - design @ np.linalg.lstsq(design, data, rcond=None)[0])

    ends = np.clip((y[[0, -1]] - level) / width, [-6, 0.01], [-0.01, 6])
    bounds = [ends[0], -1.5, 0], [ends[1], 1.5, 1]
    fit = least_squares(residuals, [0, 0, 0.3], bounds=bounds, gtol=1e-12, max_nfev=40)
    cost = 2 * fit.cost + y.size * _MODEL_ERROR**2
    error = width * math.sqrt(cost / y.size / (fit.jac[:, 0] @ fit.jac[:, 0] + 1e-30))
    values = {"fermi": level + width * fit.x[0], "width": width * math.exp(fit.x[1])}
    is_on_its_bound = bool(np.abs(ends - fit.x[0]).min() < 1e-3)
    return SlopingEdge(values, error, cost, occupied == background == 1, is_on_its_bound), fit.fun


def _regression(terms: Array, data: Array, weights: Array) -> tuple[Array, Array]:
    """For each stretch of data, the coefficients of the terms and the sum of squares left."""
    normal = (weights[:, None, :] * terms) @ terms.T + 1e-12 * np.eye(len(terms))
    solutions = np.linalg.solve(normal, ((data * weights) @ terms.T)[..., None])[..., 0].astype(
        float
    )
    return solutions.T, (weights * (data - solutions @ terms) ** 2).sum(axis=1)
