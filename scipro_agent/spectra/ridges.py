"""Images of many overlapping ridges on a smooth background, and how well counts determine each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array, Random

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


@dataclass(frozen=True, slots=True)
class Derivatives:
    """Those of an image by some parameters of each ridge, which differ only by a factor on rows."""

    images: Array
    """By ridge, row and column."""
    factors: Array
    """By parameter and row."""

    def __len__(self) -> int:
        return len(self.factors) * len(self.images)


def fisher_matrix(derivatives: Sequence[Derivatives], expected: Array) -> Array:
    """The upper triangle of the Fisher matrix of Poisson counts, from their mean's derivatives.

    Its rows run through the ridges for one parameter after another. Columns of pixels are summed
    before the factors come in, which on a crowded cut is several times faster.
    """
    ends = np.cumsum([0, *map(len, derivatives)])
    information = np.zeros((ends[-1], ends[-1]))
    for i, one in enumerate(derivatives):
        weighted = (one.images / expected).transpose(1, 0, 2)
        for j, other in enumerate(derivatives[i:], i):
            by_row = weighted @ other.images.transpose(1, 2, 0)
            blocks = np.tensordot(one.factors[:, None] * other.factors, by_row, 1).swapaxes(1, 2)
            part = information[ends[i] : ends[i + 1], ends[j] : ends[j + 1]]
            part[:] = blocks.reshape(part.shape)
    return information


def ridge_errors(
    information: Array, spreads: Array, brighten: Array, background_spreads: Array
) -> RidgeErrors:
    """Each ridge's errors and deletion cost, from a `fisher_matrix`, which is overwritten.

    The background's parameters come last in it.
    `spreads` are the standard deviations of a ridge's parameters before any data are seen, and
    `brighten` is the step in them that adds 1 to the logarithm of its brightness everywhere.
    """
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri

    size = spreads.size
    count = (len(information) - background_spreads.size) // size
    prior = np.concatenate([np.repeat(spreads, count), background_spreads]) ** -2.0
    information[np.diag_indices_from(information)] += prior
    # With information = LLᵀ, the covariance is L⁻ᵀL⁻¹, of which only diagonal blocks are needed.
    # LAPACK works in place on a transpose, and a copy can take 400 MB.
    lower = cholesky(information.T, lower=True, overwrite_a=True)
    root, _ = dtrtri(lower, lower=True, overwrite_c=True)
    blocks = root.T[: count * size].reshape(size, count, -1).swapaxes(0, 1)
    covariance = blocks @ blocks.transpose(0, 2, 1)
    # A ridge's image is its own derivative along `brighten`, so deleting it is a step of −1.
    from_data = np.linalg.inv(covariance) - np.diag(spreads**-2.0)
    return RidgeErrors(covariance, from_data @ brighten @ brighten)
