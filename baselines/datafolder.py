"""Reading the folder that every solver gets: A.csv, B.csv, … and examples.json."""

import csv
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_BINDING_ENERGY = re.compile(r"(?i)binding|\be_?b(?:in\w*)?\b|\bb\.?e\b")
_TURNED = "E − E_F = −E_B"
"""The label of an axis that was a binding energy, as the answers on it still are."""
_ENERGY_POSITIONS = re.compile(r"A1|B4.*|B5|D.*")
_ONE_FOR_EACH_ROW = re.compile(r"B[123]|C.")


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Intensities by row and column. In a Fermi-surface map, `energy` is the second momentum."""

    energy: Array
    momentum: Array
    intensity: Array
    label: str = ""

    @property
    def is_upside_down(self) -> bool:
        """Whether its axis is a binding energy that grows into the occupied states.

        Some programs give that name to E − E_F, so the intensity decides.
        """
        name = self.label.partition(" / ")[0]
        if name.startswith(_TURNED) or not _BINDING_ENERGY.search(name):
            return False
        known = np.isfinite(self.intensity)
        below, above = (
            self.intensity[known & side[:, None]] for side in (self.energy < 0, self.energy > 0)
        )
        return bool(above.size and (not below.size or above.mean() >= below.mean()))

    def upright(self) -> "Spectrum":
        """With its energy rising towards the Fermi level, as every method expects."""
        if not self.is_upside_down:
            return self
        return replace(self, energy=-self.energy[::-1], intensity=self.intensity[::-1], label="")

    def translated(self, answer: Array, question_type: str) -> Array:
        """An answer for the upright spectrum as one for this, or the other way round."""
        is_binding = self.is_upside_down or self.label.startswith(_TURNED)
        if is_binding and _ENERGY_POSITIONS.fullmatch(question_type):
            return np.sort(-answer) if question_type.startswith("D") else 0.0 - answer
        is_reversed = self.is_upside_down and _ONE_FOR_EACH_ROW.fullmatch(question_type)
        return answer[::-1] if is_reversed else answer


def read_test(folder: Path, *, curves: bool = False) -> Spectrum:
    return read_spectrum(max(folder.glob("*.csv")), curves=curves)


def read_examples(folder: Path, *, curves: bool = False) -> list[tuple[Spectrum, Array]]:
    """Each example with its answer, as an array even where it is one number."""
    answers = json.loads((folder / "examples.json").read_text())
    return [
        (
            read_spectrum(folder / f"{name}.csv", curves=curves),
            np.array(answer, dtype=float).reshape(-1),
        )
        for name, answer in answers.items()
    ]


def read_spectrum(path: Path, *, curves: bool = False) -> Spectrum:
    """With `curves`, a curve is a spectrum of one column."""
    with path.open(encoding="utf-8") as file:
        label, *momenta = next(csv.reader([file.readline()]))
        if len(momenta) == 1:
            if not curves:
                raise NotImplementedError("this type needs a two-dimensional spectrum, not a curve")
            momenta = ["0"]
        grid = np.loadtxt(file, delimiter=",", ndmin=2)
    return Spectrum(grid[:, 0], np.array(momenta, dtype=float), grid[:, 1:], label)
