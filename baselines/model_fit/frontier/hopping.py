"""`hopping`: hop between minima of a fit to the peaks of the cuts, then fit every pixel."""

from pathlib import Path

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.special import xlogy

from ...crystal_cuts import CLEAR_OF_EDGE, Cuts, band_slopes, resolved_occupation
from ...datafolder import Array
from ...dispatch import NamedAnswer
from .clock import SECONDS, Deadline

_SOLVED = 0.005
"""The median miss of a peak, in eV. False minima miss by 0.01 or more."""
_PATIENCE = 40
"""Hops without a gain, after which the search starts afresh."""


def solve(folder: Path, seconds: float = SECONDS) -> NamedAnswer:
    cuts = Cuts.read(folder)
    return {"energies": cuts.crystal.prediction(search(cuts, Deadline(seconds))).tolist()}


def search(cuts: Cuts, deadline: Deadline) -> Array:
    """The hoppings of the best fit found."""
    peaks, random, hopping = PeakFit(cuts), np.random.default_rng(0), deadline.share(0.9)
    best = here = cuts.crystal.random_hoppings(random)
    least = cost = record = np.inf
    idle = 0
    while not hopping.has_passed:
        trial = peaks.hop(here, random)
        misses = np.abs(peaks.misses(trial))
        miss = misses.mean()
        if miss < least:
            best, least = trial, miss
        if np.median(misses[peaks.is_seen]) < _SOLVED:
            best = trial
            break
        if miss < cost * (1 + 0.05 * random.exponential()):
            here, cost = trial, miss
        record, idle = (miss, 0) if miss < 0.97 * record else (record, idle + 1)
        if idle > _PATIENCE:
            here, cost, record = cuts.crystal.random_hoppings(random), np.inf, np.inf
    return PixelFit(cuts).run(best, deadline=deadline)[0]


class PeakFit:
    """The robust fit of the bands to the peaks of about ten curves of each cut."""

    def __init__(self, cuts: Cuts) -> None:
        some = slice(None, None, max(1, cuts.crystal.setup["columns"] // 9))
        self.crystal, self.phases = cuts.crystal, cuts.phases[some]
        self.levels = cuts.by_band([cuts.peaks(curve) for curve in cuts.curves[some]])
        self.is_seen = np.isfinite(self.levels)

    def misses(self, hoppings: Array) -> Array:
        return self._misses(self.crystal.states(hoppings, self.phases)[0])

    def hop(self, hoppings: Array, random: np.random.Generator) -> Array:
        """The minimum that a random move from these hoppings leads to."""
        moved, move = hoppings.copy(), random.integers(4)
        axis = random.integers(1, 4)
        if move == 0:
            moved += random.normal(0, random.uniform(0.1, 0.25), moved.shape)
        elif move == 1:  # The cuts hardly tell a crystal from its mirror image along one axis.
            moved[axis] = moved[axis].T
        elif move == 2:
            moved[axis] = self.crystal.random_hoppings(random)[axis]
        else:  # Complex hoppings have ways round the barriers. They are then pressed back to real.
            imaginary = random.normal(0, random.uniform(0.1, 0.25), moved.shape)
            moved = self._descend(np.vstack([moved, imaginary]), np.geomspace(0.1, 30, 20))[:4]
        return self._descend(moved, np.zeros(15))

    def _descend(self, hoppings: Array, penalties: Array) -> Array:
        """A Gauss–Newton step for each penalty on the imaginary parts, which follow the real."""
        phases = np.hstack([self.phases, 1j * self.phases])[:, : len(hoppings)]
        is_imaginary = np.repeat(np.arange(len(hoppings)) >= 4, hoppings[0].size)
        for penalty in penalties:
            bands, vectors = self.crystal.states(hoppings, phases)
            misses = self._misses(bands).ravel()
            weights = (misses != 0) / (1 + (misses / 0.08) ** 2) ** 0.25
            slopes = band_slopes(vectors.astype(np.complex64), phases.astype(np.complex64))
            slopes = slopes.reshape(misses.size, -1) * weights.astype(np.float32)[:, None]
            matrix = slopes.T @ slopes + np.diag(0.3 + penalty * is_imaginary)
            downhill = (misses * weights) @ slopes - penalty * is_imaginary * hoppings.ravel()
            step = cho_solve(cho_factor(matrix, check_finite=False), downhill)
            hoppings = hoppings + 1.3 * step.reshape(hoppings.shape)
        return hoppings

    def _misses(self, bands: Array) -> Array:
        """A band that shows no peak need only lie above the highest that could be seen."""
        return np.where(self.is_seen, self.levels - bands, (CLEAR_OF_EDGE - 0.03 - bands).clip(0))


class PixelFit:
    """The Poisson likelihood of all pixels, maximised by Levenberg and Marquardt's method.

    The parameters are the hoppings, then Γ₀ and g, then each cut's A and A·b.
    """

    def __init__(self, cuts: Cuts) -> None:
        self.cuts, self.setup = cuts, cuts.crystal.setup
        fine, matrix = resolved_occupation(cuts.omega, cuts.resolution, self.setup["temperature"])
        self.fine = fine[:, None, None]
        self.resolve = csr_array(matrix * (matrix > 1e-7))
        self.edge = matrix.sum(axis=1)[:, None]
        self.shape = 4, self.setup["orbitals"], self.setup["orbitals"]
        self.elements = int(np.prod(self.shape))

    def run(
        self, hoppings: Array, steps: int = 12, deadline: Deadline | None = None
    ) -> tuple[Array, float]:
        """The best hoppings near these, and their deviance."""
        brightness = np.tile([300.0, 60.0], len(self.cuts.counts))
        best = np.concatenate([hoppings.ravel(), [0.04, 0.0035], brightness])
        least, gradient, fisher = self.expand(best)
        damping = 1e-5
        for _ in range(steps):
            matrix = fisher + np.diag(damping * fisher.diagonal() + 1e-6)
            trial = best + cho_solve(cho_factor(matrix), gradient)
            deviance, *slopes = self.expand(trial)
            gain = least - deviance
            if gain > 0:
                best, least, (gradient, fisher) = trial, deviance, slopes
            if abs(gain) < 1 or (deadline and deadline.has_passed):
                break
            damping = max(damping / 10, 1e-7) if gain > 0 else damping * 100
        return best[: self.elements].reshape(self.shape), least

    def expand(self, parameters: Array) -> tuple[float, Array, Array]:
        """The deviance, the gradient of ln L, and the Fisher matrix."""
        hoppings = parameters[: self.elements].reshape(self.shape)
        gradient, fisher = np.zeros(len(parameters)), np.zeros((len(parameters),) * 2)
        deviance, size = 0.0, self.setup["orbitals"]
        by_cut = np.split(self.cuts.phases, len(self.cuts.counts))
        for cut, (counts, phases) in enumerate(zip(self.cuts.counts, by_cut, strict=True)):
            own = self.elements + 2 + 2 * cut
            used = np.r_[: self.elements + 2, own, own + 1]
            bands, vectors = self.cuts.crystal.states(hoppings, phases)
            mean, slopes = self._cut(bands, *parameters[used[-4:]])
            deviance += 2 * (mean - counts + xlogy(counts, counts / mean)).sum()
            # Pixels depend on the hoppings only through their own column's bands.
            chain = np.zeros((len(phases), size + 4, len(used)))
            chain[:, :size, :-4], chain[:, size:, -4:] = band_slopes(vectors, phases), np.eye(4)
            local = (slopes / mean[..., None]).transpose(1, 2, 0) @ slopes.swapaxes(0, 1)
            flat = chain.reshape(-1, len(used))
            gradient[used] += np.einsum("ek,ekp->kp", counts / mean - 1, slopes).ravel() @ flat
            fisher[np.ix_(used, used)] += flat.T @ (local @ chain).reshape(flat.shape)
        return deviance, gradient, fisher

    def _cut(
        self, bands: Array, half_width: float, growth: float, height: float, floor: float
    ) -> tuple[Array, Array]:
        """A cut's mean counts, and their slopes by each band and by the other four arguments."""
        depth, offset = np.abs(self.fine), self.fine - bands
        width = half_width + growth * depth
        inverse = 1 / (offset**2 + width**2)
        total, squares = inverse.sum(axis=2, keepdims=True), inverse**2
        lines = width * total
        by_width = half_width * (total - 2 * width**2 * squares.sum(axis=2, keepdims=True))
        by_band = 2 * height * half_width * width * offset * squares
        others = [height * (lines + by_width), height * by_width * depth, half_width * lines]
        sharp = np.concatenate([by_band, *others, np.ones_like(lines)], axis=2)
        slopes = (self.resolve @ sharp.reshape(len(sharp), -1)).reshape(-1, *sharp.shape[1:])
        mean = self.setup["dark_counts"] + height * slopes[..., -2] + floor * slopes[..., -1]
        return np.maximum(mean, 1e-3), slopes
