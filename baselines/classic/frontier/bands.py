"""Read the peaks off each momentum distribution curve, and link them into parabolas."""

from pathlib import Path

import numpy as np

from ...dispatch import NamedAnswer
from ...ridgemaps import DEPTH, RidgeMap
from .consensus import curves_through, peak_places


def solve(folder: Path) -> NamedAnswer:
    given = RidgeMap.read(folder)
    cut = given.spectrum
    found = [peak_places(cut.momentum, curve) for curve in cut.intensity]
    t = np.repeat(-cut.energy / DEPTH, [len(peaks) for peaks in found])
    prior = np.zeros(3), np.array([0.3, 0.15, 0.03])
    powers = np.vander(t, 3, increasing=True)
    bands = curves_through(powers, np.concatenate(found), prior, 0.003, len(found) // 3, given.most)
    return {"bands": (bands @ np.vander([0, 0.5, 1], increasing=True).T).tolist()}
