"""The joint fit of many overlapping ridges to an image of counts, for `pockets` and `bands`.

A fit minimises χ² plus the penalties of the stated priors. Images are in units of a typical peak.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.fft import dct
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.linalg.lapack import dpotri
from scipy.special import xlogy

from ...datafolder import Array, Spectrum

BACKGROUND, BACKGROUND_RMS = 0.5, 0.2

Move = tuple[list[int], Array]
"""The indices of some ridges, and the ridges to try in their place."""


class RidgeImage(ABC):
    """An image of counts, and the kind of ridge that it is made of. A ridge is a row of numbers."""

    steps: Array
    """For each of a ridge's numbers, a change over which its image is still nearly linear."""
    brighten: Array
    """The change in them that adds 1 to ln(brightness) all along it."""
    occupation: Array | float = 1.0
    """A known factor on the whole image, which `intensity` has been divided by."""

    def __init__(self, spectrum: Spectrum, peak_counts: float) -> None:
        self.rows, self.columns = spectrum.energy, spectrum.momentum
        self.counts = spectrum.intensity
        self.exposure = np.broadcast_to(peak_counts * self.occupation, self.counts.shape)
        self.intensity = self.counts / self.exposure
        x, y = np.meshgrid(*(np.linspace(-1, 1, size) for size in self.counts.shape[::-1]))
        self.background_terms = np.array([np.ones_like(x), x, y, x * x, x * y, y * y])

    @abstractmethod
    def image(self, ridge: Array) -> Array:
        """One ridge's image, in the precision of its numbers."""

    @abstractmethod
    def derivatives(self, ridge: Array) -> Array:
        """The derivative of that image by each of its numbers."""

    @abstractmethod
    def penalties(self, ridges: Array) -> Array:
        """Along the last axis, terms whose squares sum to each ridge's −2 ln(prior)."""

    @abstractmethod
    def candidates(self, filtered: Array, power: Array, count: int) -> Array:
        """The ridges that best match a residual, best first.

        `power` is the residual's spectrum on the grid of its cosine transform, and `filtered` is
        the residual with each frequency divided by that.
        """

    @abstractmethod
    def exchanges(self, ridges: Array) -> Iterator[Move]:
        """Other ways to join up the pieces of ridges that touch."""

    def background(self, coefficients: Array) -> Array:
        return BACKGROUND * np.exp(np.tensordot(coefficients, self.background_terms, 1))

    def model(self, ridges: Array, background: Array) -> Array:
        return sum(map(self.image, ridges), self.background(background))

    def prior(self, ridges: Array) -> tuple[Array, Array]:
        """Half the gradient and half the curvature of each ridge's penalty."""
        nudges = 1e-4 * self.steps
        here = self.penalties(ridges)
        slopes = (self.penalties(ridges[:, None] + np.diag(nudges)) - here[:, None]) / nudges[
            :, None
        ]
        return np.einsum("nij,nj->ni", slopes, here), slopes @ slopes.transpose(0, 2, 1)


def within(value: Array, low: float, high: float) -> Array:
    """The penalty of a uniform prior: slight inside the range, and steep outside it."""
    scaled = (2 * value - low - high) / (high - low)
    return np.asarray(scaled + 15 * (scaled - scaled.clip(-1, 1)))


class Whitener:
    """Turns residual images into vectors of independent numbers of unit variance.

    Each pixel is divided by the root of its `variance`. Ridges that a model still lacks are noise
    too, and a correlated one, so where a `power` spectrum is given, each frequency of the cosine
    transform is divided by its root as well.
    """

    def __init__(self, variance: Array, power: Array | None = None) -> None:
        self.variance, self.power = variance, power
        # Dividing by the power evens out the scales, so that single precision will do.
        self.dtype: type[np.floating[Any]] = np.float64 if power is None else np.float32
        self._weights = (variance**-0.5).astype(self.dtype)
        if power is not None:
            self._gains = (power**-0.5).astype(self.dtype)
            # At this size a product of matrices is several times faster than an FFT.
            self._down, self._across = (
                dct(np.eye(size, dtype=self.dtype), norm="ortho", axis=axis)
                for axis, size in enumerate(variance.shape)
            )

    def __call__(self, images: Array) -> Array:
        white = images.astype(self.dtype, copy=False) * self._weights
        if self.power is not None:
            white = self._down @ white @ self._across * self._gains
        return np.asarray(white.reshape(*images.shape[:-2], self.variance.size))


class JointFit:
    """Ridges and a background, their cost, and the normal equations of a step from there."""

    def __init__(self, data: RidgeImage, whiten: Whitener, ridges: Array, background: Array):
        self.data, self.whiten = data, whiten
        self.ridges, self.background = ridges, background
        self.model = data.model(ridges, background)
        self.residual = whiten(data.intensity - self.model)
        self.penalty = float(
            np.square(data.penalties(ridges)).sum() + np.square(background / BACKGROUND_RMS).sum()
        )
        self.cost = float(np.square(self.residual, dtype=float).sum()) + self.penalty

    @cached_property
    def jacobian(self) -> Array:
        """A row for each parameter: ridge after ridge, and then the background."""
        data, whiten, size = self.data, self.whiten, self.data.steps.size
        rows = np.empty((self.ridges.size + self.background.size, self.model.size), whiten.dtype)
        for i, ridge in enumerate(self.ridges.astype(whiten.dtype)):
            rows[i * size : (i + 1) * size] = whiten(data.derivatives(ridge))
        rows[self.ridges.size :] = whiten(data.background(self.background) * data.background_terms)
        return rows

    @cached_property
    def prior(self) -> tuple[Array, Array]:
        """`RidgeImage.prior` of these ridges."""
        return self.data.prior(self.ridges)

    @cached_property
    def curvature(self) -> Array:
        """Half the cost's Hessian, as Gauss and Newton estimate it."""
        matrix = (self.jacobian @ self.jacobian.T).astype(float)
        # Rounding must not leave it indefinite.
        matrix[np.diag_indices_from(matrix)] *= 1 + 8 * np.finfo(self.whiten.dtype).eps
        matrix += block_diag(*self.prior[1], np.eye(self.background.size) / BACKGROUND_RMS**2)
        return matrix

    @cached_property
    def covariance(self) -> Array:
        upper = np.triu(dpotri(cho_factor(self.curvature, check_finite=False)[0])[0])
        return np.asarray(upper + np.triu(upper, 1).T)

    @property
    def deviance(self) -> float:
        """The Poisson deviance plus the penalties."""
        counts, expected = self.data.counts, self.model * self.data.exposure
        return (
            2 * float((xlogy(counts, counts / expected) - counts + expected).sum()) + self.penalty
        )

    def downhill(self, jacobian: Array) -> Array:
        """Minus half the cost's gradient, by this Jacobian or by that of a fit nearby."""
        prior = np.append(self.prior[0], self.background / BACKGROUND_RMS**2)
        return jacobian @ self.residual - prior

    def moved(self, step: Array) -> "JointFit":
        ridges = self.ridges + step[: self.ridges.size].reshape(self.ridges.shape)
        return JointFit(self.data, self.whiten, ridges, self.background + step[self.ridges.size :])

    def descend(self, iterations: int, tolerance: float) -> "JointFit":
        """The fit after Levenberg–Marquardt steps, until one gains less than the tolerance."""
        steps = np.append(np.tile(self.data.steps, len(self.ridges)), np.ones(self.background.size))
        fit, damping = self, 3.0
        for _ in range(iterations):
            while not (trial := fit._stepped(damping / steps**2)).cost < fit.cost:
                damping *= 8
                if damping > 1e9:
                    return fit
            fit, gain, damping = trial, fit.cost - trial.cost, max(damping / 4, 0.01)
            if gain < tolerance:
                break
        return fit

    def _stepped(self, damping: Array) -> "JointFit":
        """One damped step, corrected twice by the same equations to follow a curved valley."""
        try:
            factor = cho_factor(self.curvature + np.diag(damping), check_finite=False)
        except np.linalg.LinAlgError:
            return self
        best, taken = self, np.zeros_like(damping)
        for _ in range(3):
            step = cho_solve(factor, best.downhill(self.jacobian) - damping * taken, False, False)
            trial, taken = best.moved(step), taken + step
            if best is not self and not trial.cost < best.cost:
                break
            best = trial
        return best


def poisson_fit(data: RidgeImage, ridges: Array, background: Array, rounds: int) -> JointFit:
    """The nearest maximum of the posterior, by least squares with the model as the variance."""
    model, last = data.intensity.clip(BACKGROUND / 2), math.inf
    for _ in range(rounds):
        fit = JointFit(data, Whitener(model / data.exposure), ridges, background).descend(5, 0.1)
        ridges, background, model = fit.ridges, fit.background, fit.model
        if abs(last - fit.deviance) < 0.5:
            break
        last = fit.deviance
    return fit
