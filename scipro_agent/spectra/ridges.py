"""Images of many overlapping ridges on a smooth background, and how well counts determine each."""

from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array, Random

_ROWS_AT_ONCE = 8
_LARGE_MEAN = 1e5


def quadratic_terms(columns: Array, rows: Array) -> Array:
    """The images of 1, x, y, x², xy and y², where x and y run from −1 to 1 along the two axes."""
    x, y = np.meshgrid(*(2 * (axis - axis.min()) / np.ptp(axis) - 1 for axis in (columns, rows)))
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


def poisson_counts(random: Random, expected: Array) -> Array:
    """Poisson counts that come out alike on every machine, for means of any size up to 10¹²."""
    # Last bits differ between machines, so means are rounded, to under a thirtieth of their noise.
    step = np.ldexp(1.0, np.frexp(np.sqrt(expected))[1] - 6)
    mean = np.round(expected / step) * step
    # NumPy's sampler subtracts terms of size mean·ln(mean), so for a large mean its rounding
    # errors decide. There the Cornish–Fisher expansion is good to a hundredth of a count.
    z = random.standard_normal(mean.shape)
    large = np.round(mean + np.sqrt(mean) * z + (z * z - 1) / 6)
    return np.asarray(
        np.where(mean < _LARGE_MEAN, random.poisson(np.minimum(mean, _LARGE_MEAN)), large)
    )


@dataclass(frozen=True, slots=True)
class RidgeErrors:
    """What an image of counts says about each of its ridges, to second order in the likelihood."""

    covariance: Array
    """Of each ridge's parameters, with everything else free: (ridge, parameter, parameter)."""
    deletion_cost: Array
    """The rise in −2 ln L where a ridge is left out and everything else is fitted again."""


def ridge_errors(
    derivatives: Array, expected: Array, spreads: Array, brighten: Array, background_spreads: Array
) -> RidgeErrors:
    """Each ridge's errors and deletion cost, from the Fisher matrix of Poisson counts.

    `derivatives` are those of the `expected` counts, an image for each parameter: ridge after
    ridge, and then the background.
    `spreads` are the standard deviations of a ridge's parameters before any data are seen, and
    `brighten` is the step in them that adds 1 to the logarithm of its brightness everywhere.
    """
    from scipy.linalg import cholesky
    from scipy.linalg.blas import dsyrk
    from scipy.linalg.lapack import dtrtri

    size = spreads.size
    count = (len(derivatives) - background_spreads.size) // size
    information = np.diag(np.concatenate([np.tile(spreads, count), background_spreads]) ** -2.0).T
    # A few rows of pixels at a time, since a copy of all the derivatives can take 200 MB.
    for start in range(0, len(expected), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        weighted = (derivatives[:, rows] / np.sqrt(expected[rows])).reshape(len(derivatives), -1)
        information = dsyrk(1.0, weighted.T, 1.0, information, trans=True, overwrite_c=True)
    # With information = UᵀU, the covariance is U⁻¹U⁻ᵀ, of which only diagonal blocks are needed.
    root, _ = dtrtri(cholesky(information, overwrite_a=True), overwrite_c=True)
    blocks = np.ascontiguousarray(root[: count * size]).reshape(count, size, -1)
    covariance = blocks @ blocks.transpose(0, 2, 1)
    # A ridge's image is its own derivative along `brighten`, so deleting it is a step of −1.
    from_data = np.linalg.inv(covariance) - np.diag(spreads**-2.0)
    return RidgeErrors(covariance, from_data @ brighten @ brighten)
