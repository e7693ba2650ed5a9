"""`bands`: trace every band of a crowded cut."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.bands import (
    ANCHORS,
    band_derivatives,
    band_intensity,
    band_row_factors,
    brightness_modes,
)
from scipro_agent.spectra.lineshapes import fermi_function
from scipro_agent.suites.frontier.ladder import Drawing, Ladder, Streams
from scipro_agent.suites.frontier.ridges import (
    RidgeScene,
    draw_ridges,
    pixel_centres,
    uniform_spread,
)
from scipro_agent.suites.sampling import ParameterSampler


def draw(streams: Streams, ladder: Ladder, rung: Mapping[str, Any]) -> Drawing:
    """One rung's cut."""
    return draw_ridges(streams, ladder, _scene(ladder), rung["bands"], rung["peak_counts"])


def _scene(ladder: Ladder) -> RidgeScene:
    """The grid, and how a band is drawn on it."""
    ranges, constants = ladder.ranges, ladder.constants
    k = pixel_centres(constants["window"], constants["momenta"])
    energy = np.linspace(*ranges["energy"], constants["energies"]).round(6) + 0.0
    modes = brightness_modes(
        energy, constants["brightness_rms"], constants["brightness_length"], constants["modes"]
    )

    def sample(random: Random) -> Array:
        uniform = ParameterSampler(random, ranges)
        while True:
            k_fermi, slope, bend = (
                uniform("k_fermi"),
                uniform.sign() * uniform("slope"),
                uniform("bend"),
            )
            path = k_fermi + slope * ANCHORS * (1 + bend * ANCHORS / ANCHORS[-1])
            if abs(path[-1]) < constants["farthest"]:
                widths = uniform("width"), uniform("growth")
                return np.array([*path, *widths, *random.standard_normal(len(modes))])

    names = ["k_fermi"] * len(ANCHORS) + ["width", "growth"]
    flat = np.linalg.lstsq(modes.T, np.ones(energy.size))[0]
    return RidgeScene(
        corner="E (eV) / k (1/Å)",
        columns=k,
        rows=energy,
        sample=sample,
        intensity=partial(band_intensity, k=k, energy=energy, modes=modes),
        derivatives=partial(band_derivatives, k=k, energy=energy, modes=modes),
        row_factors=band_row_factors(energy, modes),
        spreads=np.array([uniform_spread(ranges[name]) for name in names] + [1] * len(modes)),
        brighten=np.concatenate([np.zeros(len(names)), flat]),
        occupation=fermi_function(energy, constants["temperature"])[:, None],
    )
