"""`hopping`: raw cuts of a tight-binding crystal, whose bands are to be predicted elsewhere."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from scipro_agent.datafiles.table import Table
from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.hopping import Photoemission, band_energies
from scipro_agent.spectra.noise import counting_noise
from scipro_agent.suites.frontier import Drawing, Ladder, Streams
from scipro_agent.suites.sampling import ParameterSampler

_CUT_REACH = 0.78
"""A cut runs this far to either side of its centre, and so is about one zone long."""
_ENERGY_STEP, _GOLD_STEP, _TOP = 0.02, 0.005, 0.4
_CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 0, 0]])
"""Γ, X, M, R and Γ, in π/a."""
_POINTS_A_LEG = 6


@dataclass(frozen=True)
class PlantedCrystal:
    hoppings: Array
    photoemission: Photoemission


def draw(streams: Streams, ladder: Ladder, rung: Mapping[str, Any]) -> Drawing:
    setup = {**rung, **ladder.constants}
    zone_edge = math.pi / setup["lattice"]
    cuts = _cuts(streams("cuts"), setup["cuts"], zone_edge)
    along = np.linspace(-_CUT_REACH, _CUT_REACH, setup["columns"]).round(4)
    hoppings, bands = _crystal(streams("hoppings"), setup, _momenta(cuts, along))

    sample = ParameterSampler(streams("experiment"), ladder.ranges)
    photoemission = Photoemission(
        sample("fermi_level"),
        sample("resolution"),
        setup["temperature"],
        sample("half_width"),
        sample("half_width_growth"),
    )

    def recorded(name: str, expected: Array) -> Array:
        return counting_noise(streams("counts", name), (setup["dark_counts"] + expected).round(3))

    names = [f"cut{number:02}.csv" for number in range(1, len(cuts) + 1)]
    energies = _energy_axis(math.floor(bands.min() - 0.5), _ENERGY_STEP)
    files = {}
    for name, of_cut in zip(names, np.split(bands, len(cuts)), strict=True):
        expected = sample("brightness") * photoemission.cut(energies, of_cut, sample("background"))
        counts = recorded(name, expected)
        files[name] = Table("E (eV)", "s (1/Å)", energies, along, counts).to_csv()
    near_edge = _energy_axis(-_TOP, _GOLD_STEP)
    gold = recorded("gold", setup["gold_counts"] * photoemission.edge(near_edge))
    path = _path(zone_edge)
    files |= {
        "cuts.csv": _csv(
            "file,kx,ky,kz,angle", ([name, *cut] for name, cut in zip(names, cuts, strict=True))
        ),
        "gold.csv": Table("E (eV)", "counts", near_edge, None, gold).to_csv(),
        "path.csv": _csv("kx,ky,kz", path),
        "setup.json": json.dumps(setup) + "\n",
    }

    asked = band_energies(hoppings, setup["centre"], path, setup["lattice"])[:, : setup["bands"]]
    words = {
        "cut_files": f"{names[0]} to {names[-1]}",
        "points": len(path),
        "length": asked.size,
        "last_band": str(setup["bands"]).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")),
    }
    planted = PlantedCrystal(hoppings, photoemission)
    return Drawing(files, {"energies": asked.ravel()}, planted, words)


def _cuts(random: Random, count: int, zone_edge: float) -> Array:
    """Rows of (kx, ky, kz, angle). Each cut has its own photon energy, and so its own kz."""
    centres = zone_edge * (random.random_sample((count, 2)) - 0.5)
    heights = zone_edge * (np.arange(count) + 0.5) / count
    # Evenly spread, since parallel cuts say little about the hopping across them.
    angles = 180 * (random.permutation(count) + random.random_sample(count)) / count
    return np.column_stack([centres.round(3), heights.round(3), angles.round(1)])


def _momenta(cuts: Array, along: Array) -> Array:
    """Those of every column, cut after cut."""
    angles = np.radians(cuts[:, 3])
    directions = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(cuts))])
    return np.reshape(cuts[:, None, :3] + along[:, None] * directions[:, None], (-1, 3))


def _crystal(random: Random, setup: Mapping[str, Any], momenta: Array) -> tuple[Array, Array]:
    """Hoppings whose highest asked band is seen often enough, and their bands at the momenta."""
    size = setup["orbitals"]
    while True:
        hoppings = random.normal(0, setup["hopping_spread"], (4, size, size)).round(5)
        bands = band_energies(hoppings, setup["centre"], momenta, setup["lattice"]).round(7)
        if (bands[:, setup["bands"] - 1] < 0).mean() >= 0.5:
            return hoppings, bands


def _energy_axis(bottom: float, step: float) -> Array:
    return np.asarray(
        (np.arange(round(bottom / step), round(_TOP / step) + 1) * step).round(3), float
    )


def _path(zone_edge: float) -> Array:
    legs = [np.linspace(*ends, _POINTS_A_LEG, endpoint=False) for ends in pairwise(_CORNERS)]
    return np.asarray((zone_edge * np.vstack(legs)).round(5))


def _csv(header: str, rows: Iterable[Iterable[object]]) -> str:
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])
