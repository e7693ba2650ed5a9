"""Pockets drawn from the stated ranges."""

from pathlib import Path

import numpy as np

from ...dispatch import NamedAnswer
from ...ridgemaps import CENTRE, RADIUS, RidgeMap


def solve(folder: Path) -> NamedAnswer:
    given, random = RidgeMap.read(folder), np.random.default_rng(0)
    count = (given.fewest + given.most) // 2
    centres = random.uniform(-CENTRE, CENTRE, (count, 2))
    return {"pockets": np.column_stack([centres, random.uniform(*RADIUS, count)]).tolist()}
