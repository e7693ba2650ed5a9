"""The known atoms, and the others anywhere: every other place is as likely as the next."""

from pathlib import Path

import numpy as np

from ...diffraction import Pattern
from ...dispatch import NamedAnswer


def solve(folder: Path) -> NamedAnswer:
    pattern = Pattern.read(folder)
    others = np.random.default_rng(0).random((pattern.atoms - len(pattern.known), 2))
    return {"atoms": np.vstack([pattern.known[:, :2], others]).tolist()}
