"""Contours drawn from the stated ranges."""

from pathlib import Path

import numpy as np

from ...dispatch import NamedAnswer
from ...eventlist import contour_basis, contour_sizes, read_setup, sample_curves


def solve(folder: Path) -> NamedAnswer:
    setup, random = read_setup(folder), np.random.default_rng(0)
    count = (setup["fewest"] + setup["most"]) // 2
    basis = contour_basis(np.linspace(0, np.pi, 90), len(setup["spreads"]))
    contours = sample_curves(random, count, basis, np.repeat(setup["spreads"], 2), setup)
    return {"phases": contour_sizes(contours).tolist()}
