"""What `pockets` and `bands` share: ridges drawn until the counts resolve each, and their files."""

import itertools
import json
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.ridges import (
    Derivatives,
    fisher_matrix,
    poisson_counts,
    quadratic_terms,
    ridge_errors,
)
from scipro_agent.suites.frontier.ladder import Drawing, Ladder, Streams

ASKED = 3
"""The answer gives the first three of each ridge's parameters."""


@dataclass(frozen=True)
class RidgeScene:
    """A kind of ridge on its grid. Images are in units of a typical peak."""

    corner: str
    """The file's first cell, which names the rows and then the columns."""
    columns: Array
    rows: Array
    sample: Callable[[Random], Array]
    """One ridge's parameters."""
    intensity: Callable[[Array], Array]
    derivatives: Callable[[Array], Array]
    row_factors: list[Array]
    """For each of those images, a factor on its rows for each parameter that it serves."""
    spreads: Array
    """The standard deviation of each parameter in `sample`, roughly."""
    brighten: Array
    """The step in the parameters that adds 1 to ln(brightness) all along a ridge."""
    occupation: Array | float = 1.0
    """A factor on the whole image."""


@dataclass(frozen=True)
class PlantedRidges:
    """Everything that was drawn but the noise."""

    ridges: Array
    background: Array
    """The coefficients of `quadratic_terms` in its logarithm."""


def pixel_centres(half_width: float, count: int) -> Array:
    """The centres of equal pixels that cover ± `half_width`."""
    return np.asarray(np.round((2 * np.arange(count) + 1 - count) * half_width / count, 6), float)


def uniform_spread(ends: tuple[float, float]) -> float:
    """The standard deviation of a uniform draw between these ends."""
    return (ends[1] - ends[0]) / math.sqrt(12)


def draw_ridges(
    streams: Streams, ladder: Ladder, scene: RidgeScene, count: int, peak_counts: float
) -> Drawing:
    """A question of `count` ridges, each of which its counts are enough to find and to place."""
    planted, expected = _plant(streams, ladder, scene, count, peak_counts)
    counts = poisson_counts(streams("counts"), expected)
    fewest, most = _stated_range(streams("range"), count)
    setup = {"fewest": fewest, "most": most, "peak_counts": peak_counts}
    files = {"counts.csv": _csv(scene, counts), "setup.json": json.dumps(setup) + "\n"}
    (name,) = ladder.quantities
    return Drawing(files, {name: planted.ridges[:, :ASKED]}, planted, setup)


def _plant(
    streams: Streams, ladder: Ladder, scene: RidgeScene, count: int, peak_counts: float
) -> tuple[PlantedRidges, Array]:
    """The ridges and background, and their expected counts."""
    terms = quadratic_terms(scene.columns, scene.rows)
    spreads = np.full(len(terms), ladder.constants["background_rms"])
    coefficients = spreads * streams("background").standard_normal(len(terms))
    background = ladder.constants["background"] * np.exp(np.tensordot(coefficients, terms, 1))
    scale = peak_counts * scene.occupation
    (gamma,) = (quantity["gamma"] for quantity in ladder.quantities.values())

    ridges = np.empty((count, scene.spreads.size))
    images = np.empty((count, *background.shape))
    derivatives = np.empty((len(scene.row_factors), *images.shape))
    # Views of `derivatives`, so they follow each ridge that is drawn again.
    groups = [
        *map(Derivatives, derivatives, scene.row_factors),
        Derivatives(scale * background * terms, np.ones((1, scene.rows.size))),
    ]
    unresolved = np.arange(count)
    for attempt in itertools.count():
        for i in unresolved:
            ridges[i] = scene.sample(streams("ridge", i, attempt))
            images[i] = scene.intensity(ridges[i])
            derivatives[:, i] = scale * scene.derivatives(ridges[i])
        expected = scale * (background + images.sum(axis=0))
        errors = ridge_errors(
            fisher_matrix(groups, expected), scene.spreads, scene.brighten, spreads
        )
        variance = np.trace(errors.covariance[:, :ASKED, :ASKED], axis1=1, axis2=2)
        # Above 1 where a ridge fails either test.
        shortfall = np.maximum(
            variance / gamma**2, ladder.constants["least_deletion_cost"] / errors.deletion_cost
        )
        unresolved = np.flatnonzero(shortfall.round(4) > 1)
        if not unresolved.size:
            break
    return PlantedRidges(ridges, coefficients), expected


def _stated_range(random: Random, count: int) -> tuple[int, int]:
    """About 0.6 to 1.4 times the count, moved so that its middle is not the count."""
    reach = round(0.4 * count)
    shift = max(1, round(count * (0.05 + 0.1 * random.random_sample())))
    middle = count + (shift if random.random_sample() < 0.5 else -shift)
    return middle - reach, middle + reach


def _csv(scene: RidgeScene, counts: Array) -> str:
    lines = [[scene.corner, *(f"{column:.5f}" for column in scene.columns)]]
    for row, values in zip(scene.rows, counts.astype(int).tolist(), strict=True):
        lines.append([f"{row:.5f}", *map(str, values)])
    return "".join(",".join(line) + "\n" for line in lines)
