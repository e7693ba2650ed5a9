"""`grains` by maximum likelihood, with each frame's phase and azimuth summed over."""

from collections.abc import Iterator

import numpy as np

from ...eventlist import EventList, Setup, contour_basis
from .events import CurveGrid, Curves, EventLikelihood, Expectation, Singles


class PowderLikelihood(EventLikelihood):
    """The table is by radius, angle and phase. It runs twice round, so that no slice wraps."""

    def __init__(self, events: EventList, setup: Setup, angles: int, radii: int) -> None:
        inner, outer = setup["ring"]
        step, turn = (outer - inner) / radii, np.pi / angles
        radius = inner + step * (np.arange(radii) + 0.5)
        basis = contour_basis(turn * np.arange(angles), len(setup["spreads"]))
        low, high = setup["window"]
        spreads = np.r_[(high - low) / 2, np.repeat(setup["spreads"], 2)]
        grid = CurveGrid(radius, basis, setup["width"], (low + high) / 2, spreads)
        kx, ky = events.coordinates
        row = np.clip((np.hypot(kx, ky) - inner) // step, 0, radii - 1).astype(np.intp)
        column = np.rint(np.arctan2(ky, kx) / turn).astype(np.intp) % angles
        super().__init__(events, grid, row * 2 * angles + column)
        self._angles = angles
        background = setup["background"] * 2 * radius / (outer**2 - inner**2)
        self._contrast = ((1 - setup["background"]) / background).astype(np.float32)[:, None, None]

    def expect(self, curves: Curves, frames: range) -> Expectation:
        table, prior, on_line, pulls = self._tables(curves)
        log_likelihood, counts, hidden = self.spread(table, prior, frames)
        counts = counts.reshape(len(on_line), 2, -1, len(curves)).sum(axis=1) * on_line
        members = hidden.sum(axis=0, dtype=float)
        pulled = (counts * pulls).sum(axis=0).astype(float)
        return Expectation(log_likelihood, counts.sum(axis=0).astype(float), pulled, members)

    def scores(self, curves: Curves, frames: range) -> Iterator[Singles]:
        table, prior, on_line, pulls = self._tables(curves)
        angles, phases = self._angles, len(curves)
        slopes = np.tile(on_line * pulls, (1, 2, 1)).reshape(-1, phases)
        basis = np.tile(self.grid.basis, (2, 1)).astype(np.float32)
        posteriors = self.posteriors(table, prior, frames)
        for first in range(0, len(frames), 1000):
            block = np.zeros((len(frames[first:][:1000]), basis.shape[1] + 1, phases), np.float32)
            for score, (starts, product, total, _) in zip(block, posteriors, strict=False):
                posterior = product.reshape(angles, phases) / total
                for cell in (start // phases for start in starts):
                    turned = basis[cell % angles :][:angles]
                    score[:-1] += turned.T @ (posterior * slopes[cell : cell + angles])
                score[-1] = posterior.sum(axis=0) - curves.weights
            yield block.transpose(0, 2, 1).reshape(len(block), -1)

    def _tables(self, curves: Curves) -> tuple[Singles, Singles, Singles, Singles]:
        """The density over the background's, the prior, the line's share of it, and the pulls."""
        lines, pulls = self.grid.lines(curves.coefficients)
        lines *= self._contrast
        table = np.tile(1 + lines, (1, 2, 1)).reshape(-1, len(curves))
        prior = np.tile(curves.weights / self._angles, (self._angles, 1)).astype(np.float32)
        return table, prior, lines / (1 + lines), pulls
