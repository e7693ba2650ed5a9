"""Bands drawn from the stated ranges."""

from pathlib import Path

import numpy as np

from ...dispatch import NamedAnswer
from ...eventlist import band_basis, band_energies, read_setup, sample_curves


def solve(folder: Path) -> NamedAnswer:
    setup, random = read_setup(folder), np.random.default_rng(0)
    count = (setup["fewest"] + setup["most"]) // 2
    basis = band_basis(np.linspace(0, setup["zone_edge"], 80), setup)
    bands = sample_curves(random, count, basis, np.array(setup["spreads"]), setup)
    return {"bands": band_energies(bands, setup).tolist()}
