"""`atoms`: find the phases by expectation propagation, then fit every spot.

Two beliefs about the structure factor correct each other in turn: that it has the measured
amplitudes, and that it is that of well-spaced atoms. Each passes on only what the other did not
tell it. Left alone they grow sure of a false structure, so the search holds their confidence down,
shakes them with noise, and leans on the known atoms.
"""

import copy
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.optimize import minimize
from scipy.special import xlogy

from ...datafolder import Array
from ...diffraction import Pattern
from ...dispatch import NamedAnswer
from .clock import SECONDS, Deadline

Singles = NDArray[np.float32]
Spots = NDArray[np.complex64]

_GRID = 256
_CORE = 4
"""A square of sites that reaches this far from its middle holds one atom at most."""
_SHELL = 8
_DAMPING = 0.8
_SOLVED = 0.55
"""The share of the spots' power that a belief explains. False structures stay near 0.3."""


def solve(folder: Path, seconds: float = SECONDS) -> NamedAnswer:
    pattern = Pattern.read(folder)
    return {"atoms": pattern.aligned(search(pattern, Deadline(seconds))).tolist()}


def search(pattern: Pattern, deadline: Deadline) -> Array:
    """The positions, heavy atoms first."""
    random, belief = np.random.default_rng(0), Propagation(pattern)
    while True:
        confidence, anchor, noise = random.uniform((0.04, 1.3, 0.2), (0.1, 2.5, 0.8)).tolist()
        for _ in range(80):
            belief.step(confidence, anchor, noise)
        settled = copy.deepcopy(belief)
        for _ in range(12):
            settled.step(confidence=0.7)
        if settled.explained > _SOLVED or deadline.has_passed:
            positions = pattern.recycled(settled.density())
            return refine(pattern, positions, pattern.weights[: len(positions)])[0]


class Propagation:
    """The belief about the spots with k ≥ 0. Each is in units of the rms of its shell of |q|."""

    def __init__(self, pattern: Pattern) -> None:
        half = len(pattern.orders) // 2
        self._rows, self._random = pattern.orders.astype(int), np.random.default_rng(1)
        radius = np.hypot(pattern.orders[:, None], pattern.orders[half:])
        self._shell, self._is_seen = np.minimum(radius // _SHELL, 9).astype(np.intp), radius > 0
        self._measured = pattern.amplitudes[:, half:]
        amplitudes = self._measured / np.sqrt(np.maximum(pattern.scale[:, half:], 1e-9))
        self._unit = np.sqrt(self._shell_means(amplitudes**2))
        self._amplitudes = amplitudes.astype(np.float32) / self._unit

        places, weights = pattern.known[:, :2], pattern.known[:, 2]
        known = pattern.structure_factor(places, weights)[:, half:] * self._is_seen
        self._known = np.asarray(known / self._unit, np.complex64)
        apart = ((np.arange(_GRID) / _GRID - places[..., None] + 0.5) % 1 - 0.5) ** 2
        self._is_free = (apart[:, 0, :, None] + apart[:, 1, None] > (2.8 / 128) ** 2).all(axis=0)
        self._wanted = np.array([pattern.atoms / 2 - (weights == w).sum() for w in (1, 2)])
        self._activities = 2 * self._wanted / _GRID**2
        self._mean, self._field = self._known, np.zeros_like(self._known)

    @property
    def explained(self) -> float:
        return _power(self._mean)

    def step(self, confidence: float, anchor: float = 1.0, noise: float = 0.0) -> None:
        """`confidence` caps the explained power, and `anchor` multiplies the known atoms."""
        field, precision = self._from_amplitudes(min(self.explained, confidence))
        strength = _power(field)
        shaken = self._random.standard_normal((*field.shape, 2), np.float32).view(np.complex64)
        field += noise * (strength / 2) ** 0.5 * shaken[..., 0]
        self._field += _DAMPING * (field - self._field)
        field = self._field * (strength / _power(self._field)) ** 0.5
        atoms = self._from_atoms(field, precision)
        # The part along the field is only its echo: Onsager's correction.
        echo = self._shell_means((atoms * field.conj()).real) / self._shell_means(abs(field) ** 2)
        self._mean = anchor * self._known + (atoms - echo * field) / (1 - min(precision, 0.5))

    def density(self) -> Array:
        """The map of the measured amplitudes with the believed phases."""
        spots = np.zeros((_GRID, self._mean.shape[1]), complex)
        spots[self._rows] = self._measured * np.exp(1j * np.angle(self._mean))
        return np.asarray(fft.irfft2(spots, (_GRID, _GRID)))

    def _from_amplitudes(self, explained: float) -> tuple[Spots, float]:
        """What the amplitudes add to the belief: a precision times a mean, and that precision."""
        mean, variance = self._mean * (explained / self.explained) ** 0.5, 1 - explained
        size = np.abs(mean) + 1e-6
        merit = _mean_cosine(2 * self._amplitudes * size / variance)
        phased = mean * (self._amplitudes * merit / size)
        echo = float((self._amplitudes**2 * (1 - merit**2)).mean()) / variance
        gain = min(_power(phased - mean) / variance, 0.9)
        left = variance * (1 - gain)
        return (phased - echo * mean - gain * self._known) * self._is_seen / left, gain / left

    def _from_atoms(self, field: Spots, precision: float) -> Spots:
        """The expected spots, where each site holds an atom in competition with its neighbours."""
        spots = np.zeros((_GRID, field.shape[1]), np.complex64)
        spots[self._rows] = field / self._unit
        pull = fft.irfft(fft.ifft(spots, axis=0, norm="forward"), _GRID, norm="forward")
        cost = precision * float((self._unit**-2).sum())
        odds = np.exp(np.clip(pull - cost, -15, 25)) * self._is_free
        light = odds * float(self._activities[0])
        heavy = odds * odds * float(self._activities[1] * np.exp(-2 * min(cost, 15)))
        rivals = 1 + _core_sums(light + heavy)
        light, heavy = light / rivals, heavy / rivals
        shortage = self._wanted / np.array([light.sum() + 1e-3, heavy.sum() + 1e-3])
        self._activities = np.minimum(self._activities * shortage**0.7, 8 * self._wanted / _GRID**2)
        atoms = fft.fft(fft.rfft(light + 2 * heavy)[:, : field.shape[1]], axis=0)[self._rows]
        return np.asarray(atoms * self._is_seen / self._unit)

    def _shell_means(self, values: Array | Singles) -> Singles:
        shell = self._shell.ravel()
        means = np.bincount(shell, values.ravel()) / np.bincount(shell)
        return np.asarray(means.astype(np.float32)[self._shell])


def _power(spots: Spots) -> float:
    return float(np.vdot(spots, spots).real) / spots.size


def _mean_cosine(x: Singles) -> Singles:
    """I₁(x)/I₀(x) to within 0.002: that of a von Mises distribution of this concentration."""
    return np.asarray(
        x * (1 + x * (0.497 + 0.347 * x)) / (2 + x * (1.089 + x * (0.686 + 0.347 * x)))
    )


def _core_sums(values: Singles) -> Singles:
    """The sum over the square about each site. An FFT would lose the small ones to rounding."""
    for _ in range(2):
        padded = np.concatenate([values[-_CORE:], values, values[:_CORE]])
        threes = padded[:-2] + padded[1:-1] + padded[2:]
        values = (threes[:-6] + threes[3:-3] + threes[6:]).T
    return values


def refine(pattern: Pattern, positions: Array, weights: Array) -> tuple[Array, float]:
    """The positions of greatest likelihood near these, and their deviance."""
    unit = 1e-4  # About an atom's error, so that the first step is of a sensible size.

    def deviance(shifts: Array) -> tuple[float, Array]:
        along_x, along_y = pattern.waves(positions + unit * shifts.reshape(-1, 2))
        structure = (along_x * weights) @ along_y.T
        # A floor far below one count keeps a spot that passes through zero from walling the fit in.
        mean = pattern.scale * np.abs(structure) ** 2 + 0.05
        pull = 4 * (1 - pattern.counts / mean) * pattern.scale * structure.conj()
        turn = -2j * np.pi * pattern.orders[:, None]
        by_x = (turn * along_x * (pull @ along_y)).real.sum(axis=0)
        by_y = (turn * along_y * (pull.T @ along_x)).real.sum(axis=0)
        total = 2 * (mean - pattern.counts + xlogy(pattern.counts, pattern.counts / mean)).sum()
        return total, unit * (np.column_stack([by_x, by_y]) * weights[:, None]).ravel()

    options = {"maxiter": 100, "ftol": 1e-6}
    fit = minimize(deviance, np.zeros(positions.size), jac=True, method="L-BFGS-B", options=options)
    return positions + unit * fit.x.reshape(-1, 2), fit.fun
