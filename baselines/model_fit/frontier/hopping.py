"""Anneal the hoppings against the peaks of the cuts, then fit every pixel."""

import numpy as np
from scipy.linalg import solve as solve_linear
from scipy.sparse import csr_array
from scipy.special import xlogy

from ...crystal_cuts import Cuts, band_slopes, resolved_occupation
from ...datafolder import Array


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

    def run(self, hoppings: Array, steps: int = 12) -> tuple[Array, float]:
        """The best hoppings near these, and their deviance."""
        brightness = np.tile([300.0, 60.0], len(self.cuts.counts))
        best = np.concatenate([hoppings.ravel(), [0.04, 0.0035], brightness])
        least, gradient, fisher = self.expand(best)
        damping = 1e-5
        for _ in range(steps):
            matrix = fisher + np.diag(damping * fisher.diagonal() + 1e-6)
            trial = best + solve_linear(matrix, gradient, assume_a="pos")
            deviance, *slopes = self.expand(trial)
            gain = least - deviance
            if gain > 0:
                best, least, (gradient, fisher) = trial, deviance, slopes
            if abs(gain) < 1:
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
