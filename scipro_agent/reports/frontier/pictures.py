"""Each frontier type's data as one image, and its answers as lines over that."""

import io
import json
from collections.abc import Callable

import numpy as np

from scipro_agent.datafiles.table import Table
from scipro_agent.scoring.truth import Answer, Quantity
from scipro_agent.spectra.arrays import Array
from scipro_agent.spectra.bands import ANCHORS, band_path
from scipro_agent.suites.frontier import ladders
from scipro_agent.suites.question import Problem

Lines = list[tuple[Array, Array]]
"""Each is across, then upwards."""
Drawn = tuple[Table, Callable[[Array], Lines]]
"""An image, and the lines for an answer's numbers."""

_MOST_PARTS = 2000
_LARGEST = 1e6
_MOST_CIRCLES = 60
_BINS = 160


def can_draw(problem: Problem) -> bool:
    """Whether this is a question of a frontier type, and not a user's own of the same name."""
    ladder = ladders().get(problem.type)
    return ladder is not None and [q.name for q in problem.quantities] == list(ladder.quantities)


def picture(problem: Problem) -> tuple[Table, Callable[[Answer], Lines]]:
    """A question's data, and what gives the lines of its truth or of any answer over them."""
    table, lines = _PICTURES[problem.type](problem)
    asked = problem.quantity

    def trace(answer: Answer) -> Lines:
        numbers = _numbers(asked, answer)
        return lines(numbers) if numbers.size else []

    return table, trace


def _numbers(asked: Quantity, answer: object) -> Array:
    """A row for each part that has a place, or a list with NaN for the numbers that have none."""
    value = answer.get(asked.name) if isinstance(answer, dict) else answer
    try:
        numbers = np.array(value, dtype=float, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)
    has_place = np.abs(numbers) < _LARGEST
    if asked.form == "parts" and numbers.shape[1:] == (len(asked.fields),):
        return np.asarray(numbers[has_place.all(axis=1)][:_MOST_PARTS])
    if asked.form != "parts" and numbers.shape == (asked.length,) and has_place.any():
        return np.where(has_place, numbers, np.nan)
    return np.empty(0)


def _atoms(problem: Problem) -> Drawn:
    """The pattern, and to its right the cell, with a cross for each atom."""
    pattern = _table(problem, "pattern.csv")
    size, low, left = pattern.rows.size, pattern.rows[0] - 0.5, pattern.rows[-1] + 0.5
    table = Table(
        "h | y",
        "k | x, across the cell",
        pattern.rows,
        pattern.rows[0] + np.arange(2.0 * size),
        np.pad(np.sqrt(pattern.values), ((0, 0), (0, size))),
    )
    return table, lambda atoms: _crosses((left, low) + size * (atoms % 1), 1.0, 1.0)


def _bands(problem: Problem) -> Drawn:
    energy = np.linspace(ANCHORS[0], ANCHORS[-1], 12)
    table = _table(problem, "counts.csv")
    return table, lambda bands: [(band_path(band, energy), energy) for band in bands]


def _pockets(problem: Problem) -> Drawn:
    """A circle of radius R for each pocket or, where they would hide the map, its centre alone."""
    table = _table(problem, "counts.csv")
    if json.loads(problem.contents["setup.json"])["most"] > _MOST_CIRCLES:
        return table, lambda pockets: _crosses(pockets[:, :2], 0.008, 0.008)
    angle = np.linspace(0, 2 * np.pi, 49)
    cos, sin = np.cos(angle), np.sin(angle)
    return table, lambda pockets: [(kx + r * cos, ky + r * sin) for kx, ky, r in pockets]


def _grains(problem: Problem) -> Drawn:
    """A spoke for each phase, from its least to its greatest k_F, with a cross at the mean."""
    ranges = ladders()["grains"].ranges
    (low, high), reach = ranges["window"], (-ranges["ring"][1], ranges["ring"][1])
    kx, ky = _events(problem)

    def spokes(phases: Array) -> Lines:
        # A powder has no direction. This one follows the mean, so that like phases lie together.
        angles = 2 * np.pi * (phases[:, 1:2] - low) / (high - low)
        x, y = phases * np.cos(angles), phases * np.sin(angles)
        means = np.column_stack([x[:, 1], y[:, 1]])
        return [*zip(x, y, strict=True), *_crosses(means, 0.015, 0.015)]

    return _histogram("ky (1/Å)", "kx (1/Å)", ky, kx, reach, reach), spokes


def _jitter(problem: Problem) -> Drawn:
    """All electrons as they were recorded, and each band's three energies, joined."""
    constants = ladders()["jitter"].constants
    momenta = np.array(constants["momenta"])
    spans = (-constants["depth"] - 0.3, 0.3), (-0.2, constants["zone_edge"] + 0.2)
    energy, k = _events(problem)

    def joined(bands: Array) -> Lines:
        points = np.column_stack([np.tile(momenta, len(bands)), bands.ravel()])
        return [*((momenta, band) for band in bands), *_crosses(points, 0.01, 0.022)]

    return _histogram("E (eV)", "k (1/Å)", energy, k, *spans), joined


def _hopping(problem: Problem) -> Drawn:
    """The first cut, and to its right the bands along the path, which was not measured."""
    cut = _table(problem, "cut01.csv")
    width = cut.values.shape[1]
    points = problem.contents["path.csv"].count(b"\n") - 1
    columns, values = np.arange(-width, points, 1.0), np.pad(cut.values, ((0, 0), (0, points)))
    table = Table(cut.row_label, "cut 1 | the path Γ–X–M–R–Γ", cut.rows, columns, values)
    path = columns[width:]
    return table, lambda energies: [(path, band) for band in energies.reshape(points, -1).T]


def _table(problem: Problem, name: str) -> Table:
    return Table.from_csv(problem.contents[name].decode())


def _events(problem: Problem) -> Array:
    """The two coordinates of every electron."""
    file = io.BytesIO(problem.contents["events.csv"])
    return np.loadtxt(file, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)


def _histogram(
    row_label: str, column_label: str, up: Array, across: Array, *spans: tuple[float, float]
) -> Table:
    # The file has three decimals. Bins of a whole number of its steps show no stripes.
    rows, columns = (
        np.arange(low, high, round((high - low) / _BINS, 3)) + 5e-4 for low, high in spans
    )
    counts = np.histogram2d(up, across, [rows, columns])[0]
    centres = (rows[1:] + rows[:-1]) / 2, (columns[1:] + columns[:-1]) / 2
    return Table(row_label, column_label, *centres, counts)


def _crosses(points: Array, half_width: float, half_height: float) -> Lines:
    """One line for each, which goes back to the middle between its two strokes."""
    across, up = half_width * np.array([-1, 1, 0, 0, 0]), half_height * np.array([0, 0, 0, -1, 1])
    return [(x + across, y + up) for x, y in points]


_PICTURES: dict[str, Callable[[Problem], Drawn]] = {
    "atoms": _atoms,
    "bands": _bands,
    "grains": _grains,
    "hopping": _hopping,
    "jitter": _jitter,
    "pockets": _pockets,
}
