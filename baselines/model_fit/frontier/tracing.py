"""Tracing smooth curves that cross each other through an image, for `jitter`."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ...datafolder import Array
from ...eventlist import Indices
from .clock import Deadline
from .events import CurveGrid, Curves, Expectation, Singles, em_step

_PARTICLES = 1000
_TRIES = 2
_TOUCHING = 0.04
_PRICE = 0.04
"""Of a curve, as a share of its own counts."""


def trace_curves(
    grid: CurveGrid,
    image: Singles,
    cover: Singles,
    start: Curves,
    most: int,
    random: np.random.Generator,
    deadline: Deadline,
) -> Curves:
    """The curves of an image whose background is 1, from `start`. `cover` weighs its cells.

    Curves are added while each is worth its price. Then a few neighbours at a time are taken out
    and traced again, which mends those that changed partners at a crossing.
    """
    step = grid.y[1] - grid.y[0]
    # An image from EM is blurred by about half a cell.
    tracer = _Tracer(replace(grid, width=float(np.hypot(grid.width, step / 2))), image, cover)
    total = float(np.average(image - 1, weights=cover) * np.ptp(grid.y))
    typical = total / (0.7 * most)
    price = _PRICE * typical / step * len(grid.basis)

    def grown(curves: Array, areas: Array) -> tuple[Array, Array, float]:
        fit = tracer.fit(curves, areas, 2)
        while len(fit[0]) < most:
            more = tracer.added(*fit[:2], typical, random)
            if more[2] > fit[2] - price:
                break
            fit = more
        return fit[0], fit[1], fit[2] + price * len(fit[0])

    best = grown(start.coefficients, total * start.weights)
    for _ in range(2):
        best = grown(*tracer.untangled(*best[:2])[:2])
        for _ in range(len(best[0])):
            if deadline.has_passed:
                return Curves.of(*best[:2])
            paths = best[0] @ grid.basis.T
            shared = (np.abs(paths - paths[random.integers(len(paths))]) < _TOUCHING).sum(axis=1)
            kept = np.argsort(-shared)[random.integers(1, 4) :]
            best = min(best, grown(best[0][kept], best[1][kept]), key=lambda fit: fit[2])
    return Curves.of(*best[:2])


def untangled(grid: CurveGrid, image: Singles, cover: Singles, curves: Curves) -> Curves:
    """The curves after those exchanges of their tails that fit the image better."""
    area = float(np.average(image - 1, weights=cover) * np.ptp(grid.y))
    tracer = _Tracer(grid, image, cover)
    return Curves.of(*tracer.untangled(curves.coefficients, area * curves.weights)[:2])


class _Tracer:
    """Fits of curves to an image by the Poisson likelihood. An area is a line's integral over y."""

    def __init__(self, grid: CurveGrid, image: Singles, cover: Singles) -> None:
        self.grid, self.image, self.cover = grid, image, cover

    def fit(
        self, curves: Array, areas: Array, steps: int, rest: Array | Singles | float = 1.0
    ) -> tuple[Array, Array, float]:
        """The curves and their areas after some EM steps, and their cost, on top of `rest`."""
        steps *= len(curves) > 0
        for step in range(steps + 1):
            lines, pulls = self.grid.lines(curves)
            lines *= areas.astype(np.float32)
            model = rest + lines.sum(axis=2)
            if step < steps:
                shares = lines * (self.cover * self.image / model)[..., None]
                counts = shares.sum(axis=0, dtype=float)
                found = Expectation(0, counts, (shares * pulls).sum(axis=0, dtype=float), areas)
                curves = curves + 1.3 * em_step(self.grid, Curves(curves, areas), found)
                areas = areas * counts.sum(axis=0) / (np.tensordot(self.cover, lines, 2) + 1e-9)
                # As stated, no band is twice as bright as another.
                areas = areas.clip(0.65 * areas.mean(), 1.45 * areas.mean())
        return curves, areas, float((self.cover * (model - self.image * np.log(model))).sum())

    def added(
        self, curves: Array, areas: Array, area: float, random: np.random.Generator
    ) -> tuple[Array, Array, float]:
        """The fit with one more curve, of about this area."""
        y = self.grid.y
        model = 1 + self.grid.lines(curves)[0] @ areas
        sigma = self.grid.width * 1.3
        reach = np.arange(-2, 3)
        line = area * np.exp(-0.5 * (reach * (y[1] - y[0]) / sigma) ** 2) / (2.507 * sigma)
        gains = sum(
            np.roll(self.cover * (self.image * np.log1p(height / model) - height), -cells, axis=0)
            for cells, height in zip(reach, line, strict=True)
        )
        walks = [
            self._walk(np.asarray(gains) / line.sum(), way, random)
            for way in (1, -1) * (_TRIES // 2)
        ]
        best, _ = max(walks, key=lambda walk: walk[1])
        return self.fit(np.vstack([curves, best]), np.append(areas, area), 4)

    def untangled(self, curves: Array, areas: Array) -> tuple[Array, Array, float]:
        """The fit after trying, wherever two curves touch, to join them up the other way."""
        basis = self.grid.basis
        curves, areas, _ = self.fit(curves, areas, 4)
        for pair in map(list, combinations(range(len(curves)), 2)):
            paths = curves[pair] @ basis.T
            gap = np.abs(paths[0] - paths[1])
            touches = (gap[1:-1] < np.minimum(gap[:-2], gap[2:])) & (gap[1:-1] < _TOUCHING)
            if not touches.any():
                continue
            rest = self.grid.lines(np.delete(curves, pair, axis=0))[0] @ np.delete(areas, pair)
            fits = [self.fit(curves[pair], areas[pair], 6, 1 + rest)]
            for column in 1 + np.flatnonzero(touches):
                swapped = np.where(np.arange(gap.size) < column, paths, paths[::-1])
                start = np.linalg.lstsq(basis, swapped.T)[0].T.astype(float)
                fits.append(self.fit(start, np.full(2, areas[pair].mean()), 6, 1 + rest))
            curves[pair], areas[pair], _ = min(fits, key=lambda fit: fit[2])
        return self.fit(curves, areas, 2)

    def _walk(self, gains: Array, way: int, random: np.random.Generator) -> tuple[Array, float]:
        """A curve of high total gain, and that gain, by a particle filter that crosses the image.

        Each particle is the Kalman estimate of the coefficients, given the cells that it visited.
        """
        grid = self.grid
        step = grid.y[1] - grid.y[0]
        means = np.tile(grid.centre * np.eye(grid.spreads.size)[0], (_PARTICLES, 1))
        covariance = np.diag(grid.spreads**2)

        def gain_at(y: Array, column: int | Indices) -> Array:
            return np.asarray(
                gains[np.rint((y - grid.y[0]) / step).astype(int).clip(0, len(gains) - 1), column]
            )

        columns = np.arange(len(grid.basis))
        for column in columns[1:-1][::way]:
            basis = grid.basis[column]
            variance = basis @ covariance @ basis + (0.6 * step) ** 2
            surprises = np.sqrt(variance) * random.standard_normal(_PARTICLES)
            weights = np.cumsum(
                np.exp(1.5 * gain_at(means @ basis + surprises, column).clip(-3, 3))
            )
            chosen = np.searchsorted(
                weights, weights[-1] * (np.arange(_PARTICLES) + 0.5) / _PARTICLES
            )
            kalman = covariance @ basis / variance
            means = (means + np.outer(surprises, kalman))[chosen]
            covariance = covariance - variance * np.outer(kalman, kalman)
        totals = gain_at(means @ grid.basis.T, columns).sum(axis=1)
        return means[totals.argmax()], float(totals.max())
