"""`jitter` by maximum likelihood, with each shot's offsets summed over."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...datafolder import Array
from ...eventlist import EventList, Setup, band_basis
from .events import CurveGrid, Curves, EventLikelihood, Expectation, Singles

_OUTSIDE = 1e-3
"""The density outside the spectrum, over the background's. With 0, a rare shot is impossible."""


class JitterLikelihood(EventLikelihood):
    """The table is by recorded momentum, unshifted energy and momentum offset.

    An image is the unshifted spectrum's density over the background's, by energy and momentum.
    It has one more cell on every side, which an electron reaches by the rounding of its offset.
    """

    def __init__(self, events: EventList, setup: Setup, step: float, reach: float = 3.3) -> None:
        """Cells are about `step` high, and offsets go up to `reach` standard deviations."""
        spans = np.array([setup["depth"], setup["zone_edge"]])
        cells = np.rint(spans / (step, 1.4 * step)).astype(int)
        steps, corner = spans / cells, np.array([-setup["depth"], 0])
        energy, k = (corner[i] + steps[i] * np.arange(-0.5, cells[i] + 1) for i in (0, 1))
        low, high = setup["window"]
        spreads = np.r_[(high - low) / 2, setup["spreads"]]
        basis = band_basis(k, setup)
        grid = CurveGrid(energy, basis, setup["width"], (low + high) / 2, spreads)

        sigmas = np.array([setup["energy_jitter"], setup["momentum_jitter"]])
        margins = np.ceil(reach * sigmas / steps).astype(int)
        self._offsets = [steps[i] * np.arange(margins[i], -margins[i] - 1, -1) for i in (0, 1)]
        prior = np.outer(*(np.exp(-0.5 * (self._offsets[i] / sigmas[i]) ** 2) for i in (0, 1)))
        self._prior = (prior / prior.sum()).astype(np.float32)
        self._padding = [(2 * margin, 2 * margin) for margin in margins]
        self._padded = cells + 2 + 4 * margins
        self._inside = tuple(slice(2 * margin, -2 * margin) for margin in margins)
        cover = (np.r_[1 / 8, 7 / 8, np.ones(count - 2), 7 / 8, 1 / 8] for count in cells)
        self.cover = np.outer(*cover).astype(np.float32)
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
