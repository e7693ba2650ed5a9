"""Read the peaks off each energy distribution curve, and fit the hoppings by least squares."""

from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from ...crystal_cuts import Cuts, band_slopes
from ...datafolder import Array
from ...dispatch import NamedAnswer

_STARTS = 5
_EVALUATIONS = 40
_MOST_SLOPES = 4e7
"""Computed in all. It keeps the upper rungs, where more fitting finds nothing, to a few seconds."""


def solve(folder: Path) -> NamedAnswer:
    cuts = Cuts.read(folder)
    return {"energies": cuts.crystal.prediction(fit_peaks(cuts)).tolist()}


def fit_peaks(cuts: Cuts) -> Array:
    """The hoppings that fit best, of a few fits from random starts."""
    crystal, random = cuts.crystal, np.random.default_rng(0)
    size = crystal.setup["orbitals"]
    # A dozen curves of each cut hold all that its bands have to say.
    some = slice(None, None, max(1, crystal.setup["columns"] // 12))
    phases = cuts.phases[some]
    levels = cuts.by_band([cuts.peaks(curve) for curve in cuts.curves[some]])
    seen = np.isfinite(levels)

    def residuals(elements: Array) -> Array:
        bands, _ = crystal.states(elements.reshape(4, size, size), phases)
        return (bands - levels)[seen]

    def slopes(elements: Array) -> Array:
        _, vectors = crystal.states(elements.reshape(4, size, size), phases)
        return band_slopes(vectors, phases)[seen]

    affordable = max(2, int(_MOST_SLOPES / (seen.sum() * 4 * size**2)))
    fits = [
        least_squares(
            residuals,
            crystal.random_hoppings(random).ravel(),
            slopes,
            tr_solver="lsmr",
            tr_options={"maxiter": 40},
            loss="soft_l1",
            f_scale=0.05,
            max_nfev=min(affordable, _EVALUATIONS),
        )
        for _ in range(np.clip(affordable // _EVALUATIONS, 1, _STARTS))
    ]
    return np.reshape(min(fits, key=lambda fit: fit.cost).x, (4, size, size))
