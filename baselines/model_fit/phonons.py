"""Electron–phonon self-energies, and the search for the modes' energies."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..datafolder import Array
from .band import Band
from .fitting import Fit, best, descend, refine
from .image import Image
from .model import GAUSSIAN_SHARE, ForwardModel, Parameter, Values
from .noise import measured_noise

Complex = NDArray[np.complex128]
Shape = Callable[[Complex], Complex]
_COMB = 32


def debye(x: Complex) -> Complex:
    """−Σ / (λΩ) at x = (ω + iη) / Ω, for a coupling that grows as ω² up to Ω."""
    return np.asarray((x + x**3 * np.log(1 - x**-2) + np.log((1 + x) / (1 - x))) / 3)


def einstein(x: Complex) -> Complex:
    """The same for a single frequency."""
    return np.asarray(np.log((1 + x) / (1 - x)) / 2)


def corner(x: Complex) -> Complex:
    """The same for a bare kink: two straight lines, and a step in the width where they meet.

    Couplings that spread far beyond Ω come close to this.
    """
    above, below = np.abs(x + 1), np.abs(x - 1)
    return np.asarray((above - below) / 2 + 1j * einstein(x).imag)


# What a shape must gain, in χ². Where the data barely tell, a Debye spectrum is the most natural.
_PRICES: dict[Shape, float] = {debye: 0, einstein: 6, corner: 20}


@dataclass(frozen=True)
class Modes:
    """Mode i lies at the energy `mode{i}`, with `strength{i}` = λ / |v|."""

    shape: Shape
    count: int
    direction: float
    """The sign of the band's velocity."""

    def parameters(self, fermi: float) -> dict[str, Parameter]:
        # A Debye spectrum is smooth as it stands; the other shapes need a width.
        sharp = Parameter(math.log(0.005), 2, -7, -2, option="eta")
        parameters = {
            "gaussian": GAUSSIAN_SHARE,
            "log_eta": sharp if self.shape is debye else Parameter(math.log(0.02), 1, -7, -2),
            # Causality ties the width to the shift, but a bare kink says nothing of its step.
            "damping": Parameter(0.3, 1, 0)
            if self.shape is corner
            else Parameter(1, 1, 0, option="damping"),
        }
        for index in range(self.count):
            parameters[f"mode{index}"] = Parameter(fermi / 2, fermi / 2, 0, 0.97 * fermi)
            parameters[f"strength{index}"] = Parameter(0, 1, 0)
        return parameters

    def __call__(self, values: Values, y: Array) -> tuple[Array, Array]:
        omega = y - values["fermi"] + 1j * math.exp(values["log_eta"])
        total = np.zeros(y.shape, complex)
        for index in range(self.count):
            if strength := values[f"strength{index}"]:
                energy = max(values["fermi"] - values[f"mode{index}"], 0.005)
                total += strength * energy * self.shape(omega / energy)
        return self.direction * total.real, values["damping"] * np.abs(total.imag)


def fit_phonons(band: Band, straight: Fit, image: Image) -> tuple[Band, Fit]:
    """Add modes of each shape to a rough fit of a straight band, and refine the best fit."""
    direction = math.copysign(1, straight.values["slope"])
    # Until the modes are placed, a Gaussian line shape would only stand in for them.
    straight = replace(straight, freedom={**straight.freedom, "gaussian": 0.0})
    kinds = [Modes(shape, band.form.phonons, direction) for shape in _PRICES]
    rough = {modes: _place(band, modes, straight) for modes in kinds}
    leader = refine(best(rough.values()), image, rounds=1)
    leader = replace(leader, noise=measured_noise(image, leader.picture))
    fits = {}
    for modes, fit in rough.items():
        if fit.model is leader.model:
            fits[modes] = _relocate(band, modes, leader)
        else:
            # The shapes are compared under one noise and one set of options.
            own = {name: fit.values[name] for name in fit.model.parameters if name != "gaussian"}
            fits[modes] = _relocate(band, modes, descend(leader.with_model(fit.model, own), 6))
    modes = min(fits, key=lambda modes: fits[modes].cost + _PRICES[modes.shape])
    return replace(band, coupling=modes), refine(fits[modes], image, rounds=2)


def _place(band: Band, modes: Modes, straight: Fit) -> Fit:
    """A rough fit, from modes spread over the top of the window and over most of it."""
    count, fermi, slope = modes.count, band.edge["fermi"].centre, straight.values["slope"]
    model, fits = _model(band, modes), []
    for depth in (0.25, 0.6):
        energies = fermi * (1 - depth * np.arange(1, count + 1) / count)
        start = _as_values(energies, np.full(count, 0.5 * abs(slope) / count))
        start |= {"slope": 0.7 * slope, band.form.broadening: 0.0}
        fits.append(descend(straight.with_model(model, start), 12))
    return _relocate(band, modes, best(fits))


def _model(band: Band, modes: Modes) -> ForwardModel:
    return replace(band, coupling=modes).model(modes.parameters(band.edge["fermi"].centre))


def _as_values(energies: Array, strengths: Array) -> Values:
    values = {f"mode{index}": float(energy) for index, energy in enumerate(energies)}
    return values | {f"strength{index}": float(size) for index, size in enumerate(strengths)}


def _relocate(band: Band, modes: Modes, fit: Fit) -> Fit:
    """Leave a local minimum: rank every placing of the modes on a comb, and fit the best one."""
    comb = band.edge["fermi"].centre * np.linspace(0.04, 0.95, _COMB)
    curvature, slope = _comb_equations(band, modes, fit, comb)
    placings = np.array(list(combinations(range(_COMB), modes.count)))
    pulls = slope[placings]
    blocks = curvature[placings[:, :, None], placings[:, None, :]]
    strengths = np.linalg.solve(blocks, pulls[..., None])[..., 0]
    index = np.argmax(np.where(strengths.min(axis=1) > 0, (strengths * pulls).sum(axis=1), -1))
    energies = comb[placings[index]]
    present = np.sort([fit.values[f"mode{i}"] for i in range(modes.count)])
    if np.abs(energies - present).max() < comb[1] - comb[0]:
        return fit
    moved = fit.with_model(fit.model, _as_values(energies, strengths[index]))
    return best([fit, descend(moved, 10)])


def _comb_equations(band: Band, modes: Modes, fit: Fit, comb: Array) -> tuple[Array, Array]:
    """Normal equations for the strengths of modes on the comb, in place of the present modes."""
    count = modes.count
    teeth = {f"mode{count + index}": float(energy) for index, energy in enumerate(comb)}
    wide = fit.with_model(_model(band, replace(modes, count=count + _COMB)), teeth)
    others = [name for name in fit.spreads if not name.startswith(("mode", "strength"))]
    curvature, slope = wide.linearised(others + [f"strength{i}" for i in range(count + _COMB)])
    rest, new = slice(len(others)), slice(len(others) + count, None)
    priors = np.diag([fit.spreads[name] ** -2 for name in others])
    absorbed = np.linalg.solve(curvature[rest, rest] + priors, curvature[rest, new]).T
    reduced = curvature[new, new] - absorbed @ curvature[rest, new] + np.eye(_COMB)
    return reduced, slope[new] - absorbed @ slope[rest]
