"""`pockets`: find every pocket in the Fermi map of a sample of many domains."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.pockets import pocket_derivatives, pocket_intensity
from scipro_agent.suites.frontier.ladder import Drawing, Ladder, Streams
from scipro_agent.suites.frontier.ridges import (
    RidgeScene,
    draw_ridges,
    pixel_centres,
    uniform_spread,
)
from scipro_agent.suites.sampling import ParameterSampler


def draw(streams: Streams, ladder: Ladder, rung: Mapping[str, Any]) -> Drawing:
    """One rung's map."""
    return draw_ridges(streams, ladder, _scene(ladder), rung["pockets"], rung["peak_counts"])


def _scene(ladder: Ladder) -> RidgeScene:
    """The grid, and how a pocket is drawn on it."""
    ranges, constants = ladder.ranges, ladder.constants
    k = pixel_centres(constants["window"], constants["pixels"])
    brightness = np.array([constants[f"brightness_rms_{order}"] for order in (0, 1, 1, 2, 2)])

    def sample(random: Random) -> Array:
        uniform = ParameterSampler(random, ranges)
        circle = uniform("centre"), uniform("centre"), uniform("radius")
        elongation, angle = uniform("elongation"), uniform.between(0, 2 * math.pi)
        shape = elongation * math.cos(angle), elongation * math.sin(angle), uniform("width")
        return np.array([*circle, *shape, *(brightness * random.standard_normal(brightness.size))])

    circle = [uniform_spread(ranges[name]) for name in ("centre", "centre", "radius")]
    elongation = ranges["elongation"][1] / math.sqrt(6)
    spreads = [*circle, elongation, elongation, uniform_spread(ranges["width"]), *brightness]
    return RidgeScene(
        corner="ky (1/Å) / kx (1/Å)",
        columns=k,
        rows=k,
        sample=sample,
        intensity=partial(pocket_intensity, kx=k, ky=k),
        derivatives=partial(pocket_derivatives, kx=k, ky=k),
        row_factors=[np.ones((1, k.size))] * len(spreads),
        spreads=np.array(spreads),
        brighten=np.eye(len(spreads))[-brightness.size],
    )
