"""Doping from a Fermi-surface map: tight-binding sheets, found one by one and fitted together."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy import ndimage

from ..datafolder import Array, Spectrum
from .conventions import Measurement
from .fitting import Fit, best, refine, require_signal, rough_fit
from .image import Image, prepare
from .model import ABSENT, ForwardModel, Parameter, Values, lorentzian, series

_LEVELS = 160
_SHARPEST = 0.03
"""The least half width, in units of t, of a sheet that the search can follow."""
_FAR_HOPPING = Parameter(0, 0.1, option="far_hopping")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A band on a square lattice: its energy, in units of t, from cos kx, cos ky and a shape."""

    energy: Callable[..., Array]
    shape: Mapping[str, Parameter]
    trials: Sequence[tuple[float, ...]]
    """The shapes that the search tries."""


def _one_orbital(cx: Array, cy: Array, second: float, third: float, fourth: float) -> Array:
    c2x, c2y = 2 * cx * cx - 1, 2 * cy * cy - 1
    along_x, along_y = -2 * (cx + third * c2x), -2 * (cy + third * c2y)
    energy = along_x + along_y - 4 * second * cx * cy
    return energy - 4 * fourth * (c2x * cy + cx * c2y) if fourth else energy


def _hybridised(
    side: int, cx: Array, cy: Array, mixing: float, across: float, second: float, third: float
) -> Array:
    """The lower or upper band of the d_xz and d_yz chains, with a hopping across the chains."""
    splitting = ((1 - across) * (cx - cy)) ** 2 + mixing**2 * (1 - cx * cx) * (1 - cy * cy)
    energy: Array = -(1 + across) * (cx + cy) + side * np.sqrt(np.abs(splitting))
    return (
        energy - 4 * (second * cx * cy + third * (cx * cx + cy * cy - 1))
        if second or third
        else energy
    )


ONE_ORBITAL = Sheet(
    _one_orbital,
    {
        "second": Parameter(0, 0.5, -0.7, 0.7),
        "third": Parameter(0, 0.15, -0.25, 0.25),
        "fourth": _FAR_HOPPING,
    },
    list(product(np.linspace(-0.5, 0.5, 21).tolist(), (0, 0.07, 0.14), (0,))),
)
ALPHA, BETA = (
    Sheet(
        partial(_hybridised, side),
        {
            "mixing": Parameter(0.3, 0.5),
            "across": Parameter(0.1, 0.1),
            "second": _FAR_HOPPING,
            "third": _FAR_HOPPING,
        },
        list(product((0.1, 0.25, 0.4, 0.55, 0.7), (0.05, 0.12), (0,), (0,))),
    )
    for side in (-1, 1)
)


@dataclass(frozen=True, eq=False)
class _Surface:
    sheets: Sequence[Sheet]
    zone: Values
    """The zone's centre and half width along each axis, in window units."""

    def model(self) -> ForwardModel:
        # A map may be off centre. A free size would only make up for a sheet's shape, and the
        # doping would then be counted over the wrong zone.
        parameters = {
            name: Parameter(value, 0.05 * name.startswith("centre"), option="zone")
            for name, value in self.zone.items()
        }
        # A map has no energy axis for electrons to slide down.
        parameters["losses"] = ABSENT
        for index, sheet in enumerate(self.sheets):
            parameters |= {f"{name}{index}": prior for name, prior in sheet.shape.items()}
            parameters[f"level{index}"] = Parameter()
            parameters[f"log_width{index}"] = Parameter(math.log(0.1), 1, -4, 0)
            parameters[f"log_weight{index}"] = Parameter(0, 0.7 if index else 0)
        return ForwardModel(self.intensity, parameters)

    def energy(self, index: int, values: Values, cx: Array, cy: Array) -> Array:
        sheet = self.sheets[index]
        shape = (values[f"{name}{index}"] for name in sheet.shape)
        return sheet.energy(cx, cy, *shape) - values[f"level{index}"]

    def intensity(self, values: Values, x: Array, y: Array) -> Array:
        cx, cy = _cosines(values, x, y)
        total = np.zeros((y.size, x.size))
        for index in range(len(self.sheets)):
            width, weight = (math.exp(values[f"log_{name}{index}"]) for name in ("width", "weight"))
            total += weight * lorentzian(self.energy(index, values, cx, cy), width)
        return total

    def dopings(self, values: Values) -> list[Array]:
        """1 − 2 × the filled share of the zone; or else the electron count, or the share itself."""
        cosines = np.cos(np.pi * (np.arange(120) + 0.5) / 120)
        energies = [
            self.energy(index, values, cosines, cosines[:, None])
            for index in range(len(self.sheets))
        ]
        # A slightly soft step keeps the count smooth in the parameters.
        filled = np.clip(0.5 - np.array(energies) / 0.04, 0, 1).mean(axis=(1, 2))
        return [1 - 2 * filled, 2 * filled, filled]


def doping(orders: Sequence[Sequence[Sheet]], spectrum: Spectrum) -> Measurement:
    """`orders` lists the material's sheets, in each order worth looking for them in."""
    image = prepare(spectrum, 128, 128)
    surfaces = [_Surface(sheets, zone) for sheets in orders for zone in _possible_zones(image)]
    fits = _rough_fits(surfaces, image.binned(80, 80))
    surface, fit = fits[best(fits)], refine(best(fits), image, rounds=2)
    require_signal(fit, "Fermi surface")
    if np.median(series(fit.values, "log_width", len(surface.sheets))) < math.log(_SHARPEST):
        # A sheet far thinner than a pixel shows as a row of dots. Smoothing joins them.
        sigma = np.maximum(1, np.array(spectrum.intensity.shape) / 80)
        smooth = replace(spectrum, intensity=ndimage.gaussian_filter(spectrum.intensity, sigma))
        image = prepare(smooth, 80, 80)
        found = {name: fit.values[name] for name in fit.model.parameters if "width" not in name}
        fits = {rough_fit(fit.model, image, found): surface} | _rough_fits(surfaces, image)
        fit = best(fits)
        surface = fits[fit]
    return Measurement(fit, surface.dopings, 0.01, is_set=True)


def _rough_fits(surfaces: Sequence[_Surface], image: Image) -> dict[Fit, _Surface]:
    fits = {_pursue(surface, image): surface for surface in surfaces}
    leader = fits[best(fits)]
    if len(leader.sheets) > 1 and len(set(leader.sheets)) == 1:
        fits[_split(leader, image)] = leader
    return fits


def _possible_zones(image: Image) -> list[Values]:
    """The window as one zone and, where they differ, the zone from −1 to 1."""
    window: Values = {}
    unit: Values = {}
    for name, axis in (("x", image.columns), ("y", image.rows)):
        zero = axis.fraction_of(0)
        # A map that starts at k = 0 has Γ in its corner. Only the axis can tell: with electrons
        # and holes swapped, Γ in the middle fits as well.
        window |= {f"centre_{name}": zero if abs(zero) < 0.02 else 0.5, f"half_{name}": 0.5}
        unit |= {f"centre_{name}": zero, f"half_{name}": 1 / axis.span}
    differ = any(abs(window[name] - unit[name]) > 0.01 for name in window)
    return [window, unit] if differ else [window]


def _cosines(zone: Values, x: Array, y: Array) -> tuple[Array, Array]:
    return (
        np.cos(np.pi * (x - zone["centre_x"]) / zone["half_x"]),
        np.cos(np.pi * (y - zone["centre_y"]) / zone["half_y"]),
    )


def _pursue(surface: _Surface, image: Image) -> Fit:
    """Matching pursuit: add the sheet that best matches what is left, and fit again."""
    found: Values = {}
    left = image.values
    for index, sheet in enumerate(surface.sheets):
        level, shape = _brightest_contour(sheet, surface.zone, image, left)
        found |= {f"{name}{index}": value for name, value in zip(sheet.shape, shape, strict=True)}
        found[f"level{index}"] = level
        model = _Surface(surface.sheets[: index + 1], surface.zone).model()
        is_last = index == len(surface.sheets) - 1
        # Left free too early, one sheet would widen to cover its neighbours.
        widths = () if is_last else tuple(f"log_width{i}" for i in range(index + 1))
        fit = rough_fit(model, image, found, 10 if is_last else 3, held=widths)
        found = {name: fit.values[name] for name in model.parameters}
        left = image.values - fit.picture
    return fit


def _split(surface: _Surface, image: Image) -> Fit:
    """Sheets that overlap cannot be found one by one: fit them as one, and share out its width."""
    merged = _pursue(replace(surface, sheets=surface.sheets[:1]), image).values
    count, width = len(surface.sheets), math.exp(merged["log_width0"])
    start: Values = {}
    for index, shift in enumerate(np.linspace(-0.6, 0.6, count).tolist()):
        start |= {f"{name}{index}": merged[f"{name}0"] for name in surface.sheets[0].shape}
        start[f"level{index}"] = merged["level0"] + shift * width
        start[f"log_width{index}"] = math.log(width / 2)
    return rough_fit(surface.model(), image, start, 10)


def _brightest_contour(
    sheet: Sheet, zone: Values, image: Image, picture: Array
) -> tuple[float, tuple[float, ...]]:
    """The level and shape of the contour along which `picture` stands out most."""
    cx, cy = _cosines(zone, image.x[None, :], image.y[:, None])
    blurred, covered = (
        ndimage.gaussian_filter(layer, 0.06 * image.x.size)
        for layer in (picture * image.coverage, image.coverage)
    )
    ridges = ((picture - blurred / (covered + 1e-9)) * image.coverage).ravel()
    contours = []
    for shape in sheet.trials:
        energy = sheet.energy(cx, cy, *shape).ravel()
        low, step = energy.min(), np.ptp(energy) / (_LEVELS - 1) + 1e-12
        bins = np.rint((energy - low) / step).astype(int)
        total, area = (
            ndimage.gaussian_filter1d(np.bincount(bins, weights), 0.07 / step, mode="constant")
            for weights in (ridges, image.coverage.ravel())
        )
        match = total / np.sqrt((area + 1) * step)
        contours.append((match.max(), float(low + step * match.argmax()), shape))
    return max(contours)[1:]
