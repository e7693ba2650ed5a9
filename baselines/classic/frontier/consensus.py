"""Reading peaks off curves of counts, and linking them by random sample consensus."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from ...datafolder import Array

_TRIALS = 3000
_MOST_POINTS = 1500


def peak_places(axis: Array, counts: Array, blur: float = 1.0) -> Array:
    """Where a curve has a clear maximum, read between its points. `blur` is in points."""
    smooth = gaussian_filter1d(np.sqrt(counts), blur)  # The root has a noise of ½ throughout.
    peaks, _ = find_peaks(smooth, prominence=1.5)
    before, at, after = smooth[peaks - 1], smooth[peaks], smooth[peaks + 1]
    vertices = peaks + (after - before) / (2 * (2 * at - before - after) + 1e-30)
    return np.asarray(np.interp(vertices, np.arange(len(axis)), axis))


def curves_through(
    basis: Array, y: Array, prior: tuple[Array, Array], tolerance: float, least: int, most: int
) -> Array:
    """Up to `most` rows of coefficients c, each with y ≈ basis·c at `least` points or more.

    `prior` holds the mean and the standard deviation of each coefficient.
    """
    random, (mean, spreads) = np.random.default_rng(0), prior
    basis, y = basis * spreads, y - basis @ mean
    size, ridge = len(spreads), (tolerance / 2) ** 2 * np.eye(len(spreads))
    curves: list[Array] = []
    while len(curves) < most and len(y) >= least:
        picks = random.integers(len(y), size=(_TRIALS, size))
        rows = basis[picks]
        normal = rows.swapaxes(1, 2) @ rows + ridge
        trials = np.linalg.solve(normal, rows.swapaxes(1, 2) @ y[picks, None])[..., 0]
        trials = trials[np.square(trials).sum(axis=1) < 4 * size]
        if not len(trials):
            break
        some = slice(None, None, 1 + len(y) // _MOST_POINTS)
        curve = trials[
            (np.abs(trials @ basis[some].T - y[some]) < 2 * tolerance).sum(axis=1).argmax()
        ]
        for reach in (3, 3, 2, 2, 1, 1):
            near = np.abs(basis @ curve - y) < reach * tolerance
            curve = np.linalg.solve(basis[near].T @ basis[near] + ridge, y[near] @ basis[near])
        if near.sum() < least:
            break
        curves.append(mean + spreads * curve)
        basis, y = basis[~near], y[~near]
    return np.reshape(curves, (-1, size))
