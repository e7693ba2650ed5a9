"""Each band's median energy, over crystals drawn as the statement says."""

from pathlib import Path

import numpy as np

from ...crystal_cuts import Crystal
from ...dispatch import NamedAnswer

_CRYSTALS = 200


def solve(folder: Path) -> NamedAnswer:
    crystal, random = Crystal.read(folder), np.random.default_rng(0)
    predictions = [crystal.prediction(crystal.random_hoppings(random)) for _ in range(_CRYSTALS)]
    return {"energies": np.median(predictions, axis=0).tolist()}
