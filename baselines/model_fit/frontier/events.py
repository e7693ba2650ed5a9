"""The likelihood of an event list whose frames each have hidden variables, and its maximum.

In `grains` and `jitter` alike, electrons lie on Gaussian lines about curves y = Σ cⱼ basisⱼ(x),
and the hidden variables shift a frame's electrons together. So one table holds the density,
laid out such that an electron's density under every value of the hidden variables is one
run of its rows, a slice. A frame's posterior is the product of its electrons' slices.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import sasum, saxpy

from ...datafolder import Array
from ...eventlist import EventList, Indices
from .clock import Deadline

Singles = NDArray[np.float32]

_RESCALE_EVERY = 8
"""Electrons whose densities can be multiplied within the range of single precision."""
_LOG_WEIGHT_SPREAD = 0.3


@dataclass(frozen=True, eq=False)
class Curves:
    """A row of coefficients for each band or contour, and its share of the electrons."""

    coefficients: Array
    weights: Array

    @classmethod
    def of(cls, coefficients: Array, weights: Array | None = None) -> "Curves":
        """With the weights scaled to sum to 1, or equal where none are given."""
        weights = np.ones(len(coefficients)) if weights is None else weights
        return cls(coefficients, weights / weights.sum())

    @classmethod
    def unpack(cls, parameters: Array) -> "Curves":
        return cls.of(parameters[:, :-1], np.exp(parameters[:, -1] - parameters[:, -1].max()))

    def pack(self) -> Array:
        """A row for each curve: its coefficients, then the logarithm of its relative weight."""
        logs = np.log(self.weights)
        return np.column_stack([self.coefficients, logs - logs.mean()])

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, chosen: Indices | NDArray[np.bool_]) -> "Curves":
        return Curves.of(self.coefficients[chosen], self.weights[chosen])


@dataclass(frozen=True, eq=False)
class CurveGrid:
    """The cells in which electrons are counted, and the curves that may run through them."""

    y: Array
    basis: Array
    """A row for each x."""
    width: float
    centre: float
    """The prior's mean of the constant term. That of the others is 0."""
    spreads: Array
    """The prior's standard deviation of each coefficient."""

    def variances(self, coefficients: Array) -> Array:
        """Of each curve's line, by x and curve, with what the size of a cell adds to it."""
        rise = np.gradient(self.basis, axis=0) @ coefficients.T
        return np.asarray(self.width**2 + ((self.y[1] - self.y[0]) ** 2 + rise**2) / 12)

    def lines(self, coefficients: Array) -> tuple[Singles, Singles]:
        """Each line's density, and its logarithm's derivative by the curve; by y, x and curve."""
        variances = self.variances(coefficients).astype(np.float32)
        curves = (self.basis @ coefficients.T).astype(np.float32)
        distances = self.y.astype(np.float32)[:, None, None] - curves
        pulls = distances / variances
        squares = distances * pulls
        densities = np.exp(-0.5 * squares, where=squares < 25, out=np.zeros_like(squares))
        # Sampled on the cells, a narrow line's area varies by 0.1% with its place. Over a million
        # electrons that would pull it, so each is scaled to 1, unless it is leaving the grid.
        sums = np.maximum(densities.sum(axis=0), 1e-9)
        areas = np.maximum(
            sums * float(self.y[1] - self.y[0]), 0.9 * np.sqrt(2 * np.pi * variances)
        )
        pulls -= np.einsum("yxc,yxc->xc", densities, pulls) / sums
        return densities / areas, pulls

    def departures(self, coefficients: Array) -> Array:
        """From the prior's mean."""
        return np.asarray(coefficients - self.centre * np.eye(self.spreads.size)[0])


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the frames' posteriors expect of each curve: the E step of EM."""

    log_likelihood: float
    counts: Array
    """Its electrons, by x and curve."""
    pulls: Array
    """The derivative of the log-likelihood by the curve's y, by x and curve."""
    members: Array
    """How many frames, or electrons, chose it."""


class EventLikelihood(Protocol):
    """One type's model of an event list."""

    events: EventList
    grid: CurveGrid

    def expect(self, curves: Curves, frames: range) -> Expectation:
        """The E step over these frames."""

    def scores(self, curves: Curves, frames: range) -> Iterator[Singles]:
        """Blocks of each frame's gradient of its log-likelihood, by the packed parameters."""


class SlicedEvents:
    """An event list whose electrons each have a slice of a table."""

    def __init__(self, events: EventList, grid: CurveGrid, rows: Indices) -> None:
        self.events = events
        self.grid = grid
        self._rows = rows
        """The first row of each electron's slice."""

    def posteriors(
        self, table: Singles, prior: Singles, frames: range
    ) -> Iterator[tuple[list[int], Singles, float, float]]:
        """For each frame: where its slices start, their product, its sum, and the log-likelihood.

        The product's array is used again for the next frame. Frames past the last wrap round.
        """
        size, columns = prior.size, prior.shape[1]
        table, prior, product = table.ravel(), prior.ravel(), np.empty(size, np.float32)
        for starts in self._slices(frames, columns):
            factor, log_scale = prior, 0.0
            for count, start in enumerate(starts, 1):
                factor = np.multiply(factor, table[start : start + size], product)
                if count % _RESCALE_EVERY == 0:
                    total = sasum(product)
                    log_scale += math.log(total)
                    product /= total
                    np.maximum(product, 1e-13, out=product)
            total = sasum(product)
            yield starts, product, total, log_scale + math.log(total)

    def spread(
        self, table: Singles, prior: Singles, frames: range
    ) -> tuple[float, Singles, Singles]:
        """The log-likelihood, the electrons expected in each cell, and the summed posteriors."""
        counts, hidden = np.zeros(table.size, np.float32), np.zeros(prior.size, np.float32)
        log_likelihood, size = 0.0, prior.size
        for starts, product, total, log in self.posteriors(table, prior, frames):
            log_likelihood += log
            saxpy(product, hidden, size, 1 / total)
            for start in starts:
                saxpy(product, counts, size, 1 / total, 0, 1, start)
        return log_likelihood, counts.reshape(table.shape), hidden.reshape(prior.shape)

    def _slices(self, frames: range, columns: int) -> Iterator[list[int]]:
        first, left = frames.start % self.events.frames, len(frames)
        while left:
            bounds = self.events.bounds[first : first + left + 1]
            starts = (columns * self._rows[bounds[0] : bounds[-1]]).tolist()
            yield from (starts[a:b] for a, b in pairwise((bounds - bounds[0]).tolist()))
            first, left = 0, left - (bounds.size - 1)


def fisher_matrix(likelihood: EventLikelihood, curves: Curves, per_parameter: int = 20) -> Array:
    """The whole list's information on the packed parameters, from a sample of its frames."""
    size, frames = curves.pack().size, likelihood.events.frames
    sample = range(min(frames, max(2000, per_parameter * size)))
    total = np.zeros((size, size))
    for block in likelihood.scores(curves, sample):
        block[np.abs(block) < 1e-9] = 0  # Their products would be subnormal, and slow.
        total += block.T @ block
    return total * frames / len(sample)


def maximise(
    likelihood: EventLikelihood,
    curves: Curves,
    passes: int,
    deadline: Deadline,
) -> tuple[Curves, float]:
    """The nearest maximum of the posterior, and its deviance, by BFGS from the Fisher matrix.

    It stops after so many `passes` over all frames, before a pass would overrun the `deadline`,
    or when a step promises to lower the deviance by less than 1.
    """
    if deadline.has_passed:
        return curves, math.inf
    grid, frames = likelihood.grid, range(likelihood.events.frames)
    precision = np.tile(np.r_[grid.spreads, _LOG_WEIGHT_SPREAD] ** -2, len(curves))

    def evaluate(parameters: Array) -> tuple[float, float, Array]:
        trial = Curves.unpack(parameters)
        found = likelihood.expect(trial, frames)
        surplus = found.members - found.members.sum() * trial.weights
        gradient = np.column_stack([found.pulls.T @ grid.basis, surplus]).ravel()
        off = np.column_stack([grid.departures(parameters[:, :-1]), parameters[:, -1]]).ravel()
        deviance = -2 * found.log_likelihood
        return deviance + off**2 @ precision, deviance, gradient - precision * off

    curvature = fisher_matrix(likelihood, curves) + np.diag(precision)
    best, started = curves.pack(), deadline.left
    least, deviance, gradient = evaluate(best)
    seconds, reach = started - deadline.left, 1.0
    for remaining in reversed(range(passes)):
        step = reach * cho_solve(cho_factor(curvature), gradient)
        if not remaining or step @ gradient < 1:
            break
        if deadline.left < 1.2 * seconds:
            break
        trial = best + step.reshape(best.shape)
        cost, trial_deviance, trial_gradient = evaluate(trial)
        change, bent = gradient - trial_gradient, curvature @ step
        if change @ step > 0.1 * bent @ step:
            curvature += np.outer(change, change / (change @ step))
            curvature -= np.outer(bent, bent / (bent @ step))
        if cost < least:
            best, least, deviance, gradient = trial, cost, trial_deviance, trial_gradient
        reach = min(1.0, 2 * reach) if best is trial else reach / 3
    return Curves.unpack(best), deviance


def em_step(grid: CurveGrid, curves: Curves, found: Expectation, share: float = 1.0) -> Array:
    """The M step's change to the coefficients, where `found` is from this `share` of the frames."""
    stiffness = found.counts / grid.variances(curves.coefficients)
    precision = share / grid.spreads**2
    normal = np.einsum("xc,xi,xj->cij", stiffness, grid.basis, grid.basis, optimize=True)
    gradient = found.pulls.T @ grid.basis - precision * grid.departures(curves.coefficients)
    return np.linalg.solve(normal + np.diag(precision), gradient[..., None])[..., 0]
