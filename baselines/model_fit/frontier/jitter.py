"""`jitter` by maximum likelihood, with each shot's offsets summed over."""

from collections.abc import Iterator
from dataclasses import astuple
from operator import add
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter, shift

from ...datafolder import Array
from ...dispatch import NamedAnswer
from ...eventlist import EventList, Setup, band_basis, band_energies, read_events, read_setup
from .clock import SECONDS, Deadline
from .events import CurveGrid, Curves, Expectation, Singles, SlicedEvents, maximise
from .tracing import trace_curves, untangled

_OUTSIDE = 1e-3
"""The density outside the spectrum, over the background's. With 0, a rare shot is impossible."""
_REACH = 3.5
"""Of the offsets, in standard deviations."""
_MOMENTUM = 0.85
_MOST_ROUNDS = 8
_BATCH = 15_000
"""In electrons."""


def solve(folder: Path, seconds: float = SECONDS) -> NamedAnswer:
    deadline, setup = Deadline(seconds), read_setup(folder)
    bands = search(read_events(folder), setup, deadline)
    return {"bands": band_energies(bands.coefficients, setup).tolist()}


def search(events: EventList, setup: Setup, deadline: Deadline) -> Curves:
    """Recover a free image from the fullest shots, trace its bands, and fit those to all shots."""
    random, imaging = np.random.default_rng(0), deadline.share(0.55)
    coarse = JitterLikelihood(events.richest(max(60_000, events.frame.size // 3)), setup, 0.02)
    image = np.exp(random.normal(0, 0.1, coarse.cover.shape)).astype(np.float32)
    bands = Curves.of(np.empty((0, coarse.grid.spreads.size)))
    for _ in range(_MOST_ROUNDS):
        image = _free_image(coarse, image, random, imaging)
        before, bands = (
            bands,
            trace_curves(
                coarse.grid, image, coarse.cover, bands, setup["most"], random, deadline.share(0.3)
            ),
        )
        if imaging.has_passed or _are_alike(bands, before):
            break
        # Half of the traced bands' image: what they got wrong must be able to fade.
        image = (image + coarse.image(bands)) / 2
    if events.per_frame < 20:  # Fuller shots leave no doubt about a crossing.
        rich = InterleavedLikelihood(coarse.events, setup)
        bands, half = rich.fit(bands, 3, deadline.share(0.3))[0], rich.halves[0]
        bands = untangled(half.grid, half.unshifted_image(bands), half.cover, bands)
    return InterleavedLikelihood(events, setup).fit(bands, 6, deadline)[0]


def _are_alike(some: Curves, others: Curves) -> bool:
    """Whether both hold the same bands."""
    if len(some) != len(others):
        return False
    apart = np.linalg.norm(some.coefficients[:, None] - others.coefficients, axis=2)
    return bool(apart.min(axis=1).max() < 0.02)


def _free_image(
    likelihood: "JitterLikelihood", image: Singles, random: np.random.Generator, deadline: Deadline
) -> Singles:
    """The image after a round of minibatch EM with momentum, in which every cell is free."""
    events, cover = likelihood.events, likelihood.cover
    size = min(events.frames, round(_BATCH / events.per_frame))
    # The fewer a shot's electrons, the less of the way one EM step goes.
    momentum, batches = (_MOMENTUM, 40) if events.per_frame < 30 else (0.3, 12)
    first, velocity = int(random.integers(events.frames)), np.zeros_like(image)
    mean, total = 1 + likelihood.contrast / np.ptp(likelihood.grid.y), np.zeros_like(image)
    drifts = []
    for batch in range(batches):
        _, counts, offsets = likelihood.unshift(
            image, range(first + batch * size, first + (batch + 1) * size)
        )
        expected = image * cover * (counts.sum() / (image * cover).sum())
        ratio = gaussian_filter(counts + 0.1, 0.5) / gaussian_filter(expected + 0.1, 0.5)
        velocity = momentum * velocity + np.log(ratio)
        image = image * np.exp(velocity.clip(-1, 1))
        image = np.maximum(image * (mean / image.mean()), 1).astype(np.float32)
        drifts.append(offsets)
        total = image if batch < 0.7 * batches else 0.75 * total + 0.25 * image
        if deadline.has_passed:
            break
    # The offsets are stated to average to zero.
    drift = np.mean(drifts[len(drifts) // 3 :], axis=0) / likelihood.steps
    return np.asarray(shift(total, drift, order=1, mode="nearest"))


class JitterLikelihood(SlicedEvents):
    """The table is by recorded momentum, unshifted energy and momentum offset.

    An image is the unshifted spectrum's density over the background's, by energy and momentum.
    It has one more cell on every side, which an electron reaches by the rounding of its offset.
    """

    def __init__(self, events: EventList, setup: Setup, step: float, lowered: float = 0) -> None:
        """Cells are about `step` high, and their grid is `lowered` by this share of one."""
        spans = np.array([setup["depth"], setup["zone_edge"]])
        cells = np.rint(spans / (step, 1.4 * step)).astype(int)
        steps = spans / cells
        corner = np.array([-setup["depth"] - lowered * steps[0], 0])
        energy, k = (corner[i] + steps[i] * np.arange(-0.5, cells[i] + 1) for i in (0, 1))
        self.steps = steps
        low, high = setup["window"]
        spreads = np.r_[(high - low) / 2, setup["spreads"]]
        basis = band_basis(k, setup)
        grid = CurveGrid(energy, basis, setup["width"], (low + high) / 2, spreads)

        sigmas = np.array([setup["energy_jitter"], setup["momentum_jitter"]])
        margins = np.ceil(_REACH * sigmas / steps).astype(int)
        self._offsets = [steps[i] * np.arange(margins[i], -margins[i] - 1, -1) for i in (0, 1)]
        prior = np.outer(*(np.exp(-0.5 * (self._offsets[i] / sigmas[i]) ** 2) for i in (0, 1)))
        self._prior = (prior / prior.sum()).astype(np.float32)
        self._padding = [(2 * margin, 2 * margin) for margin in margins]
        self._padded = cells + 2 + 4 * margins
        self._inside = tuple(slice(2 * margin, -2 * margin) for margin in margins)
        cover = np.outer(_cover(energy, -setup["depth"], 0), _cover(k, 0, setup["zone_edge"]))
        self.cover = np.maximum(cover, _OUTSIDE).astype(np.float32)
        self.contrast = (1 / setup["background"] - 1) * setup["depth"]

        recorded = np.floor((events.coordinates.T - corner) / steps).astype(np.intp) + 1 + margins
        row, column = recorded.clip(0, cells + 1 + 2 * margins).T
        super().__init__(events, grid, column * self._padded[0] + row)

    def unshift(self, image: Singles, frames: range) -> tuple[float, Singles, Array]:
        """The log-likelihood, the electrons expected in each cell, and the mean offsets."""
        log_likelihood, counts, hidden = self.spread(self._table(image), self._prior, frames)
        counts = counts.reshape(-1, self._padded[0], counts.shape[1])
        folded = np.zeros(self._padded, np.float32)
        for column, window in enumerate(counts):
            folded[:, column : column + window.shape[1]] += window
        means = [hidden.sum(axis=1 - i, dtype=float) @ self._offsets[i] for i in (0, 1)]
        return log_likelihood, folded[self._inside], np.array(means) / len(frames)

    def image(self, curves: Curves) -> Singles:
        return np.asarray(1 + self.lines(curves)[0].sum(axis=2))

    def unshifted_image(self, curves: Curves) -> Singles:
        """The image of all electrons, moved back by the offsets that these bands imply."""
        image = self.image(curves)
        _, counts, _ = self.unshift(image, range(self.events.frames))
        return np.asarray(counts / self.cover * ((image * self.cover).sum() / counts.sum()))

    def lines(self, curves: Curves) -> tuple[Singles, Singles]:
        """Each band's part of the image, and its pulls."""
        lines, pulls = self.grid.lines(curves.coefficients)
        return lines * (self.contrast * curves.weights).astype(np.float32), pulls

    def expect(self, curves: Curves, frames: range) -> Expectation:
        lines, pulls = self.lines(curves)
        image = 1 + lines.sum(axis=2)
        log_likelihood, counts, _ = self.unshift(image, frames)
        shares = lines * (counts / image)[..., None]
        on_line, pulled = shares.sum(axis=0).astype(float), (shares * pulls).sum(axis=0)
        return Expectation(log_likelihood, on_line, pulled.astype(float), on_line.sum(axis=0))

    def scores(self, curves: Curves, frames: range) -> Iterator[Singles]:
        lines, pulls = self.lines(curves)
        image = 1 + lines.sum(axis=2)
        shares = lines / image[..., None]
        # By momentum first, so that each momentum's sum over energies is one matrix product.
        derivatives = np.concatenate([shares * pulls, shares], axis=2).transpose(1, 0, 2).copy()
        basis, bands = self.grid.basis.astype(np.float32), len(curves)
        posteriors = self.posteriors(self._table(image), self._prior, frames)
        counts, (height, width) = np.zeros(self._padded, np.float32), self._prior.shape
        for first in range(0, len(frames), 200):
            block = np.empty((len(frames[first:][:200]), *image.shape), np.float32)
            for shot, (starts, product, total, _) in zip(block, posteriors, strict=False):
                posterior = product.reshape(height, width) / total + np.float32(1e-15)
                counts[self._inside] = 0
                for start in starts:
                    column, row = divmod(start // width, self._padded[0])
                    counts[row : row + height, column : column + width] += posterior
                shot[:] = counts[self._inside]
            sums = block.transpose(2, 0, 1).copy() @ derivatives
            members = sums[..., bands:].sum(axis=0)
            members -= np.outer(members.sum(axis=1), curves.weights)
            by_coefficient = np.tensordot(sums[..., :bands], basis, (0, 0))
            yield np.dstack([by_coefficient, members]).reshape(len(block), -1)

    def _table(self, image: Singles) -> Singles:
        padded = np.pad(image * self.cover, self._padding, constant_values=_OUTSIDE)
        windows = sliding_window_view(padded, self._prior.shape[1], axis=1)
        return windows.transpose(1, 0, 2).reshape(-1, windows.shape[2])


class InterleavedLikelihood:
    """Half of the shots on each of two grids, half a cell apart.

    On one grid, the likelihood ripples as all bands rise through a cell. Little else holds that
    common shift, so the ripple would move it by 2 meV. On two grids it cancels.
    """

    def __init__(self, events: EventList, setup: Setup) -> None:
        # A fuller shot fixes its offsets more sharply.
        step = 0.011 if events.per_frame < 20 else 0.007
        self.halves = [
            JitterLikelihood(
                events.taken(np.arange(first, events.frames, 2)), setup, step, first / 2
            )
            for first in (0, 1)
        ]
        self.events, self.grid = events, self.halves[0].grid

    def expect(self, curves: Curves, frames: range) -> Expectation:
        """The E step over as many shots as `frames` holds, from the first on."""
        one, other = (
            astuple(half.expect(curves, range((len(frames) + 1 - first) // 2)))
            for first, half in enumerate(self.halves)
        )
        return Expectation(*map(add, one, other))

    def scores(self, curves: Curves, frames: range) -> Iterator[Singles]:
        return self.halves[0].scores(curves, frames)

    def fit(self, curves: Curves, passes: int, deadline: Deadline) -> tuple[Curves, float]:
        """The best bands near these, and their deviance."""
        curves, deviance = maximise(self, curves, passes, deadline)
        return (self._centred(curves) if self.events.per_frame > 10 else curves), deviance

    def _centred(self, curves: Curves) -> Curves:
        """Full shots give their offsets outright, and those are stated to average to zero."""
        shots = [half.events.frames for half in self.halves]
        means = [
            half.unshift(half.image(curves), range(count))[2]
            for half, count in zip(self.halves, shots, strict=True)
        ]
        rise, drift = np.average(means, axis=0, weights=shots)
        energies = self.grid.basis @ curves.coefficients.T
        energies += rise - drift * np.gradient(energies, self.halves[0].steps[1], axis=0)
        return Curves(np.linalg.lstsq(self.grid.basis, energies)[0].T.astype(float), curves.weights)


def _cover(centres: Array, low: float, high: float) -> Array:
    """The share of each cell inside a range, whose ends two roundings to a cell have blurred."""
    inside = (np.minimum(centres - low, high - centres) / (centres[1] - centres[0])).clip(-1, 1)
    return np.asarray(0.5 + inside - inside * np.abs(inside) / 2)
