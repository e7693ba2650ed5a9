"""Find the phases by expectation propagation, then fit every spot."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import xlogy

from ...datafolder import Array
from ...diffraction import Pattern


def refine(pattern: Pattern, positions: Array, weights: Array) -> tuple[Array, float]:
    """The positions of greatest likelihood near these, and their deviance."""
    unit = 1e-4  # About an atom's error, so that the first step is of a sensible size.

    def deviance(shifts: Array) -> tuple[float, Array]:
        along_x, along_y = pattern.waves(positions + unit * shifts.reshape(-1, 2))
        structure = (along_x * weights) @ along_y.T
        # A floor far below one count keeps a spot that passes through zero from walling the fit in.
        mean = pattern.scale * np.abs(structure) ** 2 + 0.05
        pull = 4 * (1 - pattern.counts / mean) * pattern.scale * structure.conj()
        turn = -2j * np.pi * pattern.orders[:, None]
        by_x = (turn * along_x * (pull @ along_y)).real.sum(axis=0)
        by_y = (turn * along_y * (pull.T @ along_x)).real.sum(axis=0)
        total = 2 * (mean - pattern.counts + xlogy(pattern.counts, pattern.counts / mean)).sum()
        return total, unit * (np.column_stack([by_x, by_y]) * weights[:, None]).ravel()

    options = {"maxiter": 100, "ftol": 1e-6}
    fit = minimize(deviance, np.zeros(positions.size), jac=True, method="L-BFGS-B", options=options)
    return positions + unit * fit.x.reshape(-1, 2), fit.fun
