"""Bands drawn from the stated ranges."""

from pathlib import Path

import numpy as np

from ...dispatch import NamedAnswer
from ...ridgemaps import BEND, K_FERMI, SLOPE, RidgeMap, band_momenta


def solve(folder: Path) -> NamedAnswer:
    given, random = RidgeMap.read(folder), np.random.default_rng(0)
    count = (given.fewest + given.most) // 2
    slope = random.choice([-1, 1], count) * random.uniform(*SLOPE, count)
    k_fermi, bend = (random.uniform(-reach, reach, count) for reach in (K_FERMI, BEND))
    return {"bands": band_momenta(k_fermi, slope, bend).tolist()}
