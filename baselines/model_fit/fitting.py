"""Least squares with priors, and the choice of optional terms by Bayesian evidence."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..datafolder import Array
from . import instrument
from .image import FitFailed, Image
from .instrument import Instrument
from .model import ForwardModel, Parameter, Values
from .noise import Noise, assumed_noise, measured_noise

_FREEDOMS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0)
# What an option must gain, in units of χ². Few measurements are evenly lit, so that comes cheap.
_PRICES = {"brightness": 1.0, "background": 1.0}
_USUAL_PRICE = 10.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with values, on an image."""

    model: ForwardModel
    image: Image
    values: Values
    noise: Noise
    freedom: Mapping[str, float] = field(default_factory=dict)
    """For each option in use, the factor on its parameters' spreads."""
    fineness: tuple[int, int] = (1, 1)
    held: tuple[str, ...] = ()

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {**instrument.PARAMETERS, **self.model.parameters}

    @cached_property
    def instrument(self) -> Instrument:
        return Instrument(self.model, self.image, self.values, self.fineness)

    @cached_property
    def spreads(self) -> dict[str, float]:
        """The prior spread of each free parameter."""
        spreads = {
            name: parameter.spread
            * (self.freedom.get(parameter.option, 0) if parameter.option else 1)
            for name, parameter in self.parameters.items()
        }
        return {name: size for name, size in spreads.items() if size and name not in self.held}

    @cached_property
    def picture(self) -> Array:
        return self.instrument.render(self.values)

    @cached_property
    def cost(self) -> float:
        return self.assess(self.values)[0]

    def assess(self, values: Values) -> tuple[float, Array]:
        """χ² with the priors, and the whitened residual."""
        residual = self.noise.whiten(self.image.values - self.instrument.render(values))
        pulls = self.offsets(values, self.spreads) / list(self.spreads.values())
        cost = float(residual @ residual + pulls @ pulls)
        return (cost if math.isfinite(cost) else math.inf), residual

    def offsets(self, values: Values, names: Iterable[str]) -> Array:
        return np.array([values[name] - self.parameters[name].centre for name in names])

    def jacobian(self, values: Values, names: Sequence[str]) -> Array:
        return self.noise.whiten(self.instrument.jacobian(values, names))

    def linearised(self, names: Sequence[str]) -> tuple[Array, Array]:
        """H and b of χ² ≈ δ·H·δ − 2 b·δ + constant, with δ counted from the priors' centres."""
        jacobian = self.jacobian(self.values, names)
        curvature = jacobian @ jacobian.T
        slope = jacobian @ self.assess(self.values)[1]
        return curvature, slope + curvature @ self.offsets(self.values, names)

    def uncertainty(self, read: Callable[[Values], Array]) -> float:
        """The typical standard error of the elements of `read(values)`."""
        names, spreads = list(self.spreads), np.array(list(self.spreads.values()))
        precision = self.linearised(names)[0] + np.diag(spreads**-2)
        moved = [read(self.values | {name: self.values[name] + 1e-6}) for name in names]
        gradient = (np.array(moved) - read(self.values)) / 1e-6
        variances = (gradient * np.linalg.solve(precision, gradient)).sum(axis=0)
        return float(np.sqrt(np.median(np.abs(variances))))

    def with_model(self, model: ForwardModel, changes: Values) -> "Fit":
        """Another model, which takes over every value that it has a name for."""
        parameters = {**instrument.PARAMETERS, **model.parameters}
        known = self.values | changes
        values = {
            name: min(max(known.get(name, parameter.centre), parameter.low), parameter.high)
            for name, parameter in parameters.items()
        }
        return replace(self, model=model, values=values)


def rough_fit(
    model: ForwardModel, image: Image, start: Values, steps: int = 12, held: tuple[str, ...] = ()
) -> Fit:
    """A quick fit from a starting guess, to be compared with other guesses on the same image."""
    freedom = {"brightness": 0.2, "background": 0.1, "dark": 0.1, "gaussian": 1.0}
    blank = Fit(model, image, {}, assumed_noise(image), freedom, held=("blur_x", "blur_y", *held))
    fit = blank.with_model(model, start)
    names = [name for name in ("brightness:0", "background:0") if name in fit.spreads]
    terms = fit.jacobian(fit.values, names)
    gain, *background = np.linalg.lstsq(terms.T, fit.noise.whiten(image.values), rcond=None)[0]
    levels = [fit.values["brightness:0"] + math.log(max(abs(gain), 1e-3)), *background]
    return descend(fit.with_model(model, dict(zip(names, levels, strict=True))), steps)


def best(fits: Iterable[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.cost)


def refine(fit: Fit, image: Image, rounds: int = 3) -> Fit:
    """Carry a fit to the full image; in turn measure the noise, choose the options and fit."""
    if image is not fit.image:
        fit = descend(replace(fit, image=image, noise=assumed_noise(image), held=()), 5)
    for _ in range(rounds):
        fit = replace(fit, noise=measured_noise(image, fit.picture), held=())
        start = _choose_options(_choose_fineness(fit))
        fit = descend(start, 12)
        if start.cost - fit.cost < 5:
            break
    return fit


def require_signal(fit: Fit, feature: str) -> None:
    """Refuse a fit that the smooth background alone would match."""
    names = [name for name in fit.parameters if name.startswith(("background:", "dark:"))]
    signal, *smooth = fit.jacobian(fit.values, ["brightness:0", *names])
    basis = np.array(smooth).T
    distinct = signal - basis @ np.linalg.lstsq(basis, signal, rcond=None)[0]
    if not distinct @ distinct > 30:
        raise FitFailed(f"no {feature} stands out from the background and the noise")


def descend(fit: Fit, steps: int) -> Fit:
    """Levenberg–Marquardt. A parameter that presses on its bound sits out that step."""
    names, precision = list(fit.spreads), np.array(list(fit.spreads.values())) ** -2
    low, high = np.array([(fit.parameters[n].low, fit.parameters[n].high) for n in names]).T
    values, damping = fit.values, 1e-4
    cost, residual = fit.assess(values)
    for _ in range(steps):
        here = np.array([values[name] for name in names])
        jacobian = fit.jacobian(values, names)
        slope = jacobian @ residual - precision * fit.offsets(values, names)
        moving = ~(((here <= low) & (slope < 0)) | ((here >= high) & (slope > 0)))
        curvature = (jacobian @ jacobian.T + np.diag(precision))[np.ix_(moving, moving)]
        for _ in range(8):
            there = here.copy()
            damped = curvature + damping * np.diag(curvature.diagonal())
            there[moving] += np.linalg.solve(damped, slope[moving])
            trial = values | dict(zip(names, there.clip(low, high).tolist(), strict=True))
            trial_cost, trial_residual = fit.assess(trial)
            if trial_cost < cost:
                break
            damping *= 8
        else:
            break
        gain = cost - trial_cost
        values, cost, residual, damping = trial, trial_cost, trial_residual, damping / 8
        if gain < 0.3 * max(cost / residual.size, 0.1):
            break
    return replace(fit, values=values)


def _choose_fineness(fit: Fit) -> Fit:
    """Sample more finely along an axis if the data could tell the difference."""
    for extra in ((1, 0), (0, 1)):
        fineness = fit.fineness[0] + extra[0], fit.fineness[1] + extra[1]
        if max(fineness) <= 3 and fineness[0] * fineness[1] * fit.picture.size < 60_000:
            finer = replace(fit, fineness=fineness)
            if np.sum(fit.noise.whiten(finer.picture - fit.picture) ** 2) > 10:
                fit = finer
    return fit


def _choose_options(fit: Fit) -> Fit:
    """Give each option the freedom, perhaps none, that makes the data most probable.

    This is MacKay's evidence framework, on the model linearised at the present values.
    """
    names = [name for name, parameter in fit.parameters.items() if parameter.spread]
    parameters = [fit.parameters[name] for name in names]
    curvature, slope = fit.linearised(names)
    spreads = np.array([parameter.spread for parameter in parameters])
    options = sorted({parameter.option for parameter in parameters} - {""})

    def surprise(freedom: Mapping[str, float]) -> float:
        scale = spreads * [freedom.get(parameter.option, 1) for parameter in parameters]
        free = np.flatnonzero(scale)
        scale = scale[free]
        matrix = curvature[free][:, free] * np.outer(scale, scale) + np.eye(free.size)
        pull = slope[free] * scale
        price = sum(_PRICES.get(name, _USUAL_PRICE) for name in options if freedom[name])
        return float(np.linalg.slogdet(matrix)[1] - pull @ np.linalg.solve(matrix, pull) + price)

    freedom = {name: fit.freedom.get(name, 0.0) for name in options}
    for name in options * 2:
        freedom = min((freedom | {name: size} for size in _FREEDOMS), key=surprise)
    dropped = {name: p.centre for name, p in fit.parameters.items() if freedom.get(p.option) == 0}
    return replace(fit, freedom=freedom, values=fit.values | dropped)
