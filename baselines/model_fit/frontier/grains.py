"""`grains` by maximum likelihood, with each frame's phase and azimuth summed over."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag

from ...datafolder import Array
from ...dispatch import NamedAnswer
from ...eventlist import (
    EventList,
    Setup,
    contour_basis,
    contour_sizes,
    read_events,
    read_setup,
    sample_curves,
)
from .clock import SECONDS, Deadline
from .events import (
    CurveGrid,
    Curves,
    EventLikelihood,
    Expectation,
    Singles,
    SlicedEvents,
    em_step,
    maximise,
)

_MOMENTUM = 0.7
_BATCHES_A_ROUND = 40
_ELECTRONS_A_CLASS = 400
"""In one batch."""


def solve(folder: Path, seconds: float = SECONDS) -> NamedAnswer:
    deadline = Deadline(seconds)
    contours = search(read_events(folder), read_setup(folder), deadline)
    return {"phases": contour_sizes(contours.coefficients).tolist()}


def search(events: EventList, setup: Setup, deadline: Deadline) -> Curves:
    """Minibatch EM on the fullest frames from too many classes, and then a fit of all frames."""
    random, sorting = np.random.default_rng(0), deadline.share(0.55)
    rich = events.richest(max(60_000, events.frame.size // 3))
    coarse = PowderLikelihood(rich, setup, angles=36, radii=60)
    classes = setup["most"] + 4
    curves = Curves.of(
        sample_curves(random, classes, coarse.grid.basis, coarse.grid.spreads[1:], setup)
    )
    found, steady = curves, 0
    while steady < 6 and not sorting.has_passed:
        curves = _minibatch_em(coarse, curves, random, sorting)
        before, found = found, _distinct(curves, setup["separation"])
        moved = _distances(found.coefficients, before.coefficients).min(axis=1).max()
        is_even = found.weights.max() < 2.7 * found.weights.min()
        is_steady = is_even and len(found) == len(before) and moved < setup["separation"] / 2
        steady = steady + 1 if is_steady else 0
        curves = _refilled(found, classes, coarse.grid, setup, random)
    found = _distinct(
        _minibatch_em(coarse, found, random, deadline.share(0.2)), setup["separation"]
    )
    return maximise(fine_likelihood(events, setup), found, 12, deadline)[0]


def fine_likelihood(events: EventList, setup: Setup) -> "PowderLikelihood":
    """On a grid that costs the fit no precision. A fuller frame fixes its azimuth more sharply."""
    return PowderLikelihood(events, setup, angles=48 if events.per_frame < 10 else 120, radii=150)


def _minibatch_em(
    likelihood: EventLikelihood, curves: Curves, random: np.random.Generator, deadline: Deadline
) -> Curves:
    """One round of EM steps with momentum, each on a few of the frames."""
    events = likelihood.events
    size = min(events.frames, round(_ELECTRONS_A_CLASS * len(curves) / events.per_frame))
    first, velocity = int(random.integers(events.frames)), np.zeros_like(curves.coefficients)
    for batch in range(_BATCHES_A_ROUND):
        found = likelihood.expect(curves, range(first + batch * size, first + (batch + 1) * size))
        # The last steps go without momentum, which lets the noise of the batches die down.
        velocity *= _MOMENTUM * (batch < 0.8 * _BATCHES_A_ROUND)
        velocity += em_step(likelihood.grid, curves, found)
        curves = Curves.of(curves.coefficients + velocity, found.members + 0.5)
        if deadline.has_passed:
            break
    return curves


def _distinct(curves: Curves, separation: float) -> Curves:
    """Without the starved classes, and with each near copy's weight given to its original."""
    order = np.argsort(-curves.weights)
    coefficients, weights = curves.coefficients[order], curves.weights[order]
    distances = _distances(coefficients, coefficients)
    kept = [0]
    for i in range(1, len(order)):
        nearest = kept[distances[i, kept].argmin()]
        if distances[i, nearest] < 0.75 * separation:
            weights[nearest] += weights[i]
        else:
            kept.append(i)
    merged = Curves.of(coefficients[kept], weights[kept])
    return merged[merged.weights > 0.3 * merged.weights @ merged.weights]


def _refilled(
    curves: Curves, classes: int, grid: CurveGrid, setup: Setup, random: np.random.Generator
) -> Curves:
    """With light new classes: half from the prior, and half beside the heaviest, to split them."""
    fresh = sample_curves(random, classes - len(curves), grid.basis, grid.spreads[1:], setup)
    heaviest = np.argsort(-curves.weights)[: len(fresh) // 2]
    nudges = random.normal(0, 0.01, (len(heaviest), fresh.shape[1]))
    fresh[: len(heaviest)] = curves.coefficients[heaviest] + nudges
    weights = np.r_[curves.weights, np.full(len(fresh), 0.25 / len(curves))]
    return Curves.of(np.vstack([curves.coefficients, fresh]), weights)


def _distances(some: Array, others: Array) -> Array:
    """The rms difference in k_F of every pair of contours, turned to make it least."""
    mine, theirs = (rows[:, 1::2] + 1j * rows[:, 2::2] for rows in (some, others))
    turns = np.exp(2j * np.outer(np.linspace(0, np.pi, 90), np.arange(1, mine.shape[1] + 1)))
    overlaps = np.max([((mine * turn) @ theirs.conj().T).real for turn in turns], axis=0)
    powers = np.add.outer(*((np.abs(waves) ** 2).sum(axis=1) for waves in (mine, theirs)))
    squares = np.subtract.outer(some[:, 0], others[:, 0]) ** 2 + powers / 2 - overlaps
    return np.asarray(np.sqrt(squares.clip(0)))


class PowderLikelihood(SlicedEvents):
    """The table is by radius, angle and phase. It runs twice round, so that no slice wraps."""

    def __init__(self, events: EventList, setup: Setup, angles: int, radii: int) -> None:
        inner, outer = setup["ring"]
        step, turn = (outer - inner) / radii, np.pi / angles
        radius = inner + step * (np.arange(radii) + 0.5)
        basis = contour_basis(np.linspace(0, np.pi, angles, endpoint=False), len(setup["spreads"]))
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
        # Turning a contour changes nothing, so a step would run off along that tangent and fail.
        # One made-up score for each phase holds its turn.
        waves = curves.coefficients[:, 1::2] + 1j * curves.coefficients[:, 2::2]
        turns = np.ascontiguousarray(1j * waves * np.arange(1, waves.shape[1] + 1)).view(float)
        turns /= np.linalg.norm(turns, axis=1, keepdims=True) + 1e-12
        yield block_diag(*np.pad(1000 * turns, ((0, 0), (1, 1)))).astype(np.float32)

    def _tables(self, curves: Curves) -> tuple[Singles, Singles, Singles, Singles]:
        """The density over the background's, the prior, the line's share of it, and the pulls."""
        lines, pulls = self.grid.lines(curves.coefficients)
        lines *= self._contrast
        table = np.tile(1 + lines, (1, 2, 1)).reshape(-1, len(curves))
        prior = np.tile(curves.weights / self._angles, (self._angles, 1)).astype(np.float32)
        return table, prior, lines / (1 + lines), pulls
