"""Reading the folder that every solver gets: A.csv, B.csv, … and examples.json."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Intensities by row and column. In a Fermi-surface map, `energy` is the second momentum."""

    energy: Array
    momentum: Array
    intensity: Array
    label: str = ""


def read_test(folder: Path) -> Spectrum:
    return read_spectrum(max(folder.glob("*.csv")))


def read_examples(folder: Path) -> list[tuple[Spectrum, Array]]:
    """Each example with its answer, as an array even where it is one number."""
    answers = json.loads((folder / "examples.json").read_text())
    return [
        (read_spectrum(folder / f"{name}.csv"), np.array(answer, dtype=float).reshape(-1))
        for name, answer in answers.items()
    ]


def read_spectrum(path: Path) -> Spectrum:
    with path.open(encoding="utf-8") as file:
        label, *momenta = next(csv.reader([file.readline()]))
        if len(momenta) == 1:
            raise NotImplementedError("the baselines take two-dimensional spectra, not curves")
        grid = np.loadtxt(file, delimiter=",", ndmin=2)
    return Spectrum(grid[:, 0], np.array(momenta, dtype=float), grid[:, 1:], label)
