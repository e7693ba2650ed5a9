"""`pockets`: the ridge search, with a bank of closed contours as its matched filter."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.fft import fftfreq, irfft2, rfft2, rfftfreq
from scipy.ndimage import map_coordinates, maximum_filter

from ...datafolder import Array
from ...dispatch import NamedAnswer
from ...ridgemaps import CENTRE, ELONGATION, RADIUS, RidgeMap, distinct
from .clock import SECONDS, Deadline
from .ridge_fit import Move, RidgeImage, within
from .ridge_search import search

WIDTH = 0.0125, 0.0205
BRIGHTNESS_RMS = np.array([0.5, 0.4, 0.4, 0.2, 0.2])

_FFT_SIZE = 120
_HALF_PIXELS = [(0.0, 0.0), (0.5, 0.5)]


def solve(folder: Path, seconds: float = SECONDS) -> NamedAnswer:
    """Each pocket's centre and R."""
    deadline, given = Deadline(seconds), RidgeMap.read(folder)
    fit = search(PocketMap(given.spectrum, given.peak_counts), given.most, deadline)
    return {"pockets": fit.ridges[:, :3].tolist()}


class PocketMap(RidgeImage):
    """A Fermi map. A pocket is kx, ky, R, e·cos 2φ₀, e·sin 2φ₀, w, a₀, a₁, b₁, a₂, b₂."""

    steps = np.array([0.01, 0.01, 0.01, 0.05, 0.05, 0.005, 0.7, 0.7, 0.7, 0.7, 0.7])
    brighten = np.eye(11)[6]

    @staticmethod
    def typical(circles: Array) -> Array:
        """Round pockets of middling width and brightness, from rows of centre and R."""
        return np.hstack(
            [circles, np.tile([0, 0, np.mean(WIDTH), 0, 0, 0, 0, 0], (len(circles), 1))]
        )

    def image(self, ridge: Array) -> Array:
        return _profile(ridge, *self._axes(ridge))[0]

    def derivatives(self, ridge: Array) -> Array:
        _, _, radius, e_cos, e_sin, width, _, a1, b1, a2, b2 = ridge
        image, offset, r, cos, sin, cos2, sin2 = _profile(ridge, *self._axes(ridge))
        outward = (2 / width) * image * offset / (1 + offset * offset)
        out_cos2, out_sin2 = outward * radius * cos2, outward * radius * sin2
        harmonics = [image * wave for wave in (cos, sin, cos2, sin2)]
        turned = 2 * (e_sin * out_cos2 - e_cos * out_sin2 + b2 * harmonics[2] - a2 * harmonics[3])
        # φ jumps at the centre. Within a pixel of it, the true derivative would mislead a step.
        turned = (turned + b1 * harmonics[0] - a1 * harmonics[1]) / r.clip(0.01)
        return np.array(
            [
                outward * cos + turned * sin,
                outward * sin - turned * cos,
                outward + (e_cos * out_cos2 + e_sin * out_sin2) / radius,
                out_cos2,
                out_sin2,
                outward * offset,
                image,
                *harmonics,
            ]
        )

    def penalties(self, ridges: Array) -> Array:
        elongation = np.hypot(ridges[..., 3:4], ridges[..., 4:5])
        terms = [
            within(ridges[..., :2], -CENTRE, CENTRE),
            within(ridges[..., 2:3], *RADIUS),
            ridges[..., 3:5] / (ELONGATION / 2),
            15 * (elongation / ELONGATION - 1).clip(0),
            within(ridges[..., 5:6], *WIDTH),
            ridges[..., 6:] / BRIGHTNESS_RMS,
        ]
        return np.concatenate(terms, axis=-1)

    def candidates(self, filtered: Array, power: Array, count: int) -> Array:
        shapes, spectra, squares = self._bank
        size, pixel = len(filtered), self.columns[1] - self.columns[0]
        down, across = np.meshgrid(fftfreq(_FFT_SIZE), rfftfreq(_FFT_SIZE), indexing="ij")
        noise = map_coordinates(power, 2 * size * np.abs([down, across]), order=1, mode="nearest")
        norms = np.sqrt(squares @ (1 / noise).astype(np.float32).ravel())
        (inside,) = np.nonzero(np.abs(self.columns) < CENTRE + pixel)
        window = slice(inside[0], inside[-1] + 1)
        transform = rfft2(filtered, (_FFT_SIZE, _FFT_SIZE))
        found, scores = [], []
        for shift in _HALF_PIXELS:
            phase = np.exp(2j * np.pi * (shift[0] * across + shift[1] * down))
            shifted = (transform * phase).astype(np.complex64)
            matches = np.array([irfft2(shifted * one)[window, window] for one in spectra])
            matches /= norms[:, None, None]
            best = matches.max(axis=0)
            row, column = np.nonzero(best == maximum_filter(best, 3))
            pockets = shapes[matches[:, row, column].argmax(axis=0)]
            pockets[:, 0] = self.columns[window][column] + shift[0] * pixel
            pockets[:, 1] = self.rows[window][row] + shift[1] * pixel
            found.append(pockets)
            scores.append(best[row, column])
        return distinct(np.vstack(found)[np.argsort(-np.concatenate(scores))], 0.015, count)

    def exchanges(self, ridges: Array) -> Iterator[Move]:
        phi = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        waves = np.array(
            [np.ones_like(phi), np.cos(phi), np.sin(phi), np.cos(2 * phi), np.sin(2 * phi)]
        )
        for i, first in enumerate(ridges):
            for j, second in enumerate(ridges[:i]):
                if np.linalg.norm(first[:3] - second[:3]) > 0.06:
                    continue
                # Both contours, roughly, as radii about their common centre.
                pair = np.array([first, second])
                centre = pair[:, :2].mean(axis=0)
                radii = (
                    np.column_stack([pair[:, 2], pair[:, :2] - centre, pair[:, 3:5] * pair[:, 2:3]])
                    @ waves
                )
                logs = pair[:, 6:] @ waves
                gap = np.abs(radii[0] - radii[1])
                (touch,) = np.nonzero(
                    (gap < np.roll(gap, 1)) & (gap < np.roll(gap, -1)) & (gap < 0.012)
                )
                cuts = [(a, b) for a in touch for b in touch if a < b]
                if len(touch) == 1:
                    cuts = [(touch[0], (touch[0] + 24) % 48)]
                for a, b in cuts:
                    arc = (np.arange(48) - a) % 48 < (b - a) % 48
                    shape, light = (
                        np.linalg.lstsq(waves.T, np.where(arc, v[::-1], v).T)[0].T
                        for v in (radii, logs)
                    )
                    yield (
                        [i, j],
                        np.column_stack(
                            [
                                centre + shape[:, 1:3],
                                shape[:, 0],
                                shape[:, 3:] / shape[:, :1],
                                pair[:, 5],
                                light,
                            ]
                        ),
                    )

    def _axes(self, ridge: Array) -> tuple[Array, Array]:
        return self.columns.astype(ridge.dtype), self.rows.astype(ridge.dtype)

    @cached_property
    def _bank(self) -> tuple[Array, Array, Array]:
        """Pockets of every size and shape about the origin, their spectra, and those squared."""
        shapes = []
        bulges = np.arange(-4, 5) * 0.011
        for radius in np.arange(RADIUS[0] + 0.002, RADIUS[1], 0.0085):
            for along in bulges / radius:
                shapes += [
                    [0, 0, radius, along, askew, 0.015, 0, 0, 0, 0, 0]
                    for askew in bulges / radius
                    if np.hypot(along, askew) <= ELONGATION
                ]
        pockets = np.array(shapes)
        axis = (fftfreq(_FFT_SIZE) * _FFT_SIZE * (self.columns[1] - self.columns[0])).astype(
            np.float32
        )
        # They are symmetric under inversion, so their spectra are real.
        spectra = np.array(
            [rfft2(_profile(one, axis, axis)[0]).real for one in pockets.astype(np.float32)]
        )
        return pockets, spectra, np.square(spectra).reshape(len(pockets), -1)


def _profile(pocket: Array, kx: Array, ky: Array) -> tuple[Array, ...]:
    """The image; the distance outside the contour in half widths; r; cos, sin of φ and 2φ."""
    x0, y0, radius, e_cos, e_sin, width, a0, a1, b1, a2, b2 = pocket
    x, y = kx - x0, (ky - y0)[:, None]
    r = np.sqrt(x * x + (y * y + 1e-18))
    cos, sin = x / r, y / r
    cos2, sin2 = cos * cos - sin * sin, 2 * cos * sin
    offset = (r - radius - (radius * e_cos) * cos2 - (radius * e_sin) * sin2) / width
    image = np.exp(a0 + a1 * cos + b1 * sin + a2 * cos2 + b2 * sin2) / (1 + offset * offset)
    return image, offset, r, cos, sin, cos2, sin2
