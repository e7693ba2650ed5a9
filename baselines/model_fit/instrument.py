"""From a spectral function to the picture on the detector, with its derivatives.

picture = brightness · blur(Fermi · A) + blur(Fermi) · background + dark counts
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import expit

from ..datafolder import Array
from .image import Image
from .model import ForwardModel, Parameter, Values

_DEGREES = [(i, total - i) for total in range(4) for i in range(total + 1)]
_STEP = 1e-6
# The logarithm of a Gaussian's σ in pixels: people choose pixels about as fine as the resolution.
_BLUR = Parameter(math.log(0.7), 0.7, math.log(0.1), math.log(10))


def _surface(name: str, terms: int, spread: float) -> dict[str, Parameter]:
    """The coefficients of a smooth surface, but for its constant; higher degrees are smaller."""
    return {
        f"{name}:{index}": Parameter(0, spread / sum(_DEGREES[index]) ** 2, option=name)
        for index in range(1, terms)
    }


PARAMETERS = {
    "brightness:0": Parameter(-3, 10, -20, 5),
    "background:0": Parameter(0, 1),
    "dark:0": Parameter(0, 1, option="dark"),
    **_surface("brightness", 10, 1.0),
    **_surface("background", 10, 0.3),
    **_surface("dark", 3, 0.3),
    "blur_x": _BLUR,
    "blur_y": _BLUR,
    # Electrons that lost energy on their way out: a Shirley step beneath every feature.
    "losses": Parameter(0, 3, option="losses"),
    # Data smoothed after cropping have a darkened or a mirrored border.
    "darkened": Parameter(0, 1, 0, 1, option="darkened"),
    "mirrored": Parameter(0, 1, 0, 1, option="mirrored"),
}
BRIGHTNESS_ACROSS = [f"brightness:{index}" for index, (i, _) in enumerate(_DEGREES) if i]
"""The terms by which brightness changes from column to column."""


class Instrument:
    """Renders one model on one image's grid, by way of a padded and perhaps finer one."""

    def __init__(
        self, model: ForwardModel, image: Image, values: Values, fineness: tuple[int, int]
    ):
        self._model = model
        self._rows = _Blur(image.y, fineness[0], values["blur_y"])
        self._columns = _Blur(image.x, fineness[1], values["blur_x"])
        along_y, along_x = (legvander(np.linspace(-1, 1, n), 3).T for n in image.values.shape)
        self._terms = np.array([np.outer(along_y[j], along_x[i]) for i, j in _DEGREES])

    def render(self, values: Values) -> Array:
        bands, edge = self._blurred(values)
        brightness, background, dark = self._surfaces(values)
        return brightness * bands + background * edge + dark

    def jacobian(self, values: Values, names: Sequence[str]) -> Array:
        """One picture for each name: exact for the surfaces, by differences for the rest."""
        bands, edge = self._blurred(values)
        brightness, background, _ = self._surfaces(values)
        carriers = {"brightness": brightness * bands, "background": edge, "dark": np.ones(1)}
        pictures = np.empty((len(names), *bands.shape))
        for picture, name in zip(pictures, names, strict=True):
            surface, _, index = name.partition(":")
            if index:
                np.multiply(carriers[surface], self._terms[int(index)], out=picture)
                continue
            moved_bands, moved_edge = self._blurred(values | {name: values[name] + _STEP})
            np.multiply(moved_bands - bands, brightness, out=picture)
            if (moved_edge != edge).any():
                picture += background * (moved_edge - edge)
            picture /= _STEP
        return pictures

    def _blurred(self, values: Values) -> tuple[Array, Array]:
        y, x = self._rows.nodes, self._columns.nodes
        border = values["darkened"], values["mirrored"]
        rows = self._rows.matrix(values["blur_y"], *border)
        if "log_kT" in values:
            rows = rows * occupation(values, y)
        edge = rows.sum(axis=1, keepdims=True)
        if values["losses"]:
            rows = rows + values["losses"] / len(rows) * np.cumsum(rows[::-1], axis=0)[::-1]
        sharp = self._model.intensity(values, x[None, :], y[:, None])
        return rows @ sharp @ self._columns.matrix(values["blur_x"], *border).T, edge

    def _surfaces(self, values: Values) -> tuple[Array, Array, Array]:
        coefficients = [
            [values.get(f"{name}:{index}", 0.0) for index in range(len(_DEGREES))]
            for name in ("brightness", "background", "dark")
        ]
        log_brightness, background, dark = np.tensordot(coefficients, self._terms, 1)
        return np.exp(np.minimum(log_brightness, 20)), background, dark


def occupation(values: Values, y: Array) -> Array:
    """The Fermi function, kept just wide enough for the grid to sample it."""
    width = math.hypot(math.exp(values["log_kT"]), 0.25 * (y[1] - y[0]))
    return np.asarray(expit((values["fermi"] - y) / width))


class _Blur:
    """A Gaussian blur along one axis, as a matrix from the fine nodes to the pixels."""

    def __init__(self, pixels: Array, fineness: int, log_sigma: float):
        step = pixels[1] - pixels[0] if pixels.size > 1 else 1.0
        self._fineness = fineness
        self._pad = math.ceil(fineness * (1 + 3 * math.exp(log_sigma)))
        last = fineness * (pixels.size - 1)
        index = np.arange(-self._pad, last + self._pad + 1)
        self.nodes: Array = pixels[0] + index * step / fineness
        self._distance = np.abs(index - fineness * np.arange(pixels.size)[:, None])
        self._outside = np.flatnonzero((index < 0) | (index > last))
        beyond = index[self._outside]
        reflection = np.where(beyond < 0, -1 - beyond, 2 * last + 1 - beyond)
        self._reflection = self._pad + reflection.clip(0, last)
        self.matrix = lru_cache(maxsize=4)(self._matrix)

    def _matrix(self, log_sigma: float, darkened: float, mirrored: float) -> Array:
        sigma = self._fineness * math.exp(log_sigma)
        kernel = np.zeros(self.nodes.size)
        kernel[: self._pad + 1] = _half_kernel(sigma, self._pad)
        matrix: Array = kernel[self._distance]
        if darkened or mirrored:
            spill = matrix[:, self._outside]
            matrix[:, self._outside] *= 1 - darkened - mirrored
            np.add.at(matrix.T, self._reflection, mirrored * spill.T)
        return matrix


def _half_kernel(sigma: float, reach: int) -> Array:
    """A sampled Gaussian. A narrow one falls short of σ², so its first neighbours make it up."""
    distance = np.arange(reach + 1)
    kernel = np.exp(-0.5 * (distance / sigma) ** 2)
    kernel /= 2 * kernel.sum() - kernel[0]
    if sigma < 1:
        missing = sigma**2 - 2 * kernel @ distance**2
        kernel[:2] += -missing, missing / 2
    return np.asarray(kernel)
