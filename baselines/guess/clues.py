"""All that a blind guess may know. No intensity is ever parsed."""

import csv
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..datafolder import Array


class Axes(NamedTuple):
    energy: Array
    momentum: Array
    """Empty for a curve."""


class Clues(NamedTuple):
    test: Axes
    examples: list[tuple[Axes, Array]]


def read_clues(folder: Path) -> Clues:
    answers = json.loads((folder / "examples.json").read_text())
    examples = [
        (_read_axes(folder / f"{name}.csv"), np.array(answer, dtype=float).reshape(-1))
        for name, answer in answers.items()
    ]
    return Clues(_read_axes(max(folder.glob("*.csv"))), examples)


def _read_axes(path: Path) -> Axes:
    with path.open(encoding="utf-8") as file:
        _, *header = next(csv.reader([file.readline()]))
        energy = [float(line.partition(",")[0]) for line in file if line.strip()]
    return Axes(np.array(energy), np.array(header if len(header) > 1 else [], dtype=float))
