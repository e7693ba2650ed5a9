"""`atoms`: a surface cell, to be found from its diffraction pattern."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from scipro_agent.datafiles.table import Table
from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.atoms import cell_distances, form_factor_squared, spot_intensities
from scipro_agent.spectra.noise import counting_noise
from scipro_agent.suites.frontier import Drawing, Ladder, Streams

_KNOWN_ATOMS = 3


def draw(streams: Streams, ladder: Ladder, rung: Mapping[str, Any]) -> Drawing:
    """What is planted is a row (x, y, weight) for each atom, the known ones first."""
    setup = {**rung, **ladder.constants}
    count, highest = setup["atoms"], setup["highest_order"]
    positions = _scattered(streams("positions"), count, setup["least_distance"])
    positions = positions[streams("weights").permutation(count)]
    weights = np.repeat([2.0, 1.0], count // 2)

    orders = np.arange(-highest, highest + 1.0)
    relative = spot_intensities(positions, weights, orders) / (weights**2).sum()
    relative[highest, highest] = 0
    fading = form_factor_squared(orders, setup["fall"], setup["fall_order"])
    counts = counting_noise(streams("counts"), setup["counts"] * relative * fading)

    atoms = np.column_stack([positions, weights])
    known = "".join(f"{x:.6f},{y:.6f},{weight:g}\n" for x, y, weight in atoms[:_KNOWN_ATOMS])
    files = {
        "pattern.csv": Table("h", "k", orders, orders, counts).to_csv(),
        "known.csv": f"x,y,weight\n{known}",
        "setup.json": json.dumps(setup) + "\n",
    }
    return Drawing(files, {"atoms": positions}, atoms)


def _scattered(random: Random, count: int, least_distance: float) -> Array:
    """Uniform positions, each drawn again until it is far enough from all the earlier ones."""
    positions = np.empty((count, 2))
    placed = 0
    while placed < count:
        point = random.randint(10**6, size=2) / 10**6
        if (cell_distances(positions[:placed], point) >= least_distance).all():
            positions[placed] = point
            placed += 1
    return positions
