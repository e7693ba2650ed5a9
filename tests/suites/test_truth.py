"""The truth is true: each answer is measured from its spectrum, with none of the generator's code.

The measurements are made before the blur, where they can be exact. The last test then ties those
spectra and answers to the tables and truths that a solver is given.
"""

import io
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.optimize import curve_fit, linear_sum_assignment
from scipy.signal import find_peaks

from scipro_agent.suites.catalog import recipes
from scipro_agent.suites.drawing import answer_of, draw_suite, on_grid
from scipro_agent.suites.selection import Selection
from tests.support.spectra import models_of


def parse(text):
    cells = np.genfromtxt(io.StringIO(text), delimiter=",")
    return cells[0, 1:], cells[1:, 0], cells[1:, 1:]


def sample(grid, momenta, energies):
    omega = np.asarray(energies)[:, None] - grid.model.window.fermi_level
    return grid.model.spectrum(np.asarray(momenta)[None, :], omega)


def refined(axis, count):
    return np.linspace(axis[0], axis[-1], count)


def peaks(axis, curves):
    """Of each curve, by a parabola through the brightest point and its neighbours."""
    at = curves.argmax(axis=1)
    left, middle, right = (curves[np.arange(len(at)), at + shift] for shift in (-1, 0, 1))
    return axis[at] + (axis[1] - axis[0]) * (left - right) / (2 * (left - 2 * middle + right))


def peak_momenta(grid, energies=None):
    k = refined(grid.columns, 1000)
    return peaks(k, sample(grid, k, grid.rows if energies is None else energies))


def slope_at_the_top(grid):
    energies = grid.rows[-1] - np.array([0.002, 0.001, 0])
    return 1 / np.gradient(peak_momenta(grid, energies), energies, edge_order=2)[-1]


def peak_energies(grid, momenta=None):
    energy = refined(grid.rows, 1000)
    return peaks(energy, sample(grid, grid.columns if momenta is None else momenta, energy).T)


def lowest_peak(grid):
    brightest = grid.columns[sample(grid, grid.columns, grid.rows[:1]).argmax()]
    return peak_energies(grid, brightest + np.linspace(-0.02, 0.02, 41)).min()


def energy_of_a_single_peak(grid):
    """Only where the branches cross is a row one Lorentzian, whose inverse is a parabola."""
    energy = refined(grid.rows, 2000)
    inverse = 1 / sample(grid, grid.columns, energy)
    misfit = np.polyfit(grid.columns, (inverse / inverse.max(axis=1)[:, None]).T, 2, full=True)[1]
    return energy[misfit.argmin()]


def half_the_splitting(grid):
    """Of the two peaks in the column where most of their tails reach the Fermi level."""
    k = refined(grid.columns, 4000)
    curve = sample(grid, [k[sample(grid, k, [0]).argmax()]], grid.rows)[:, 0]

    def pair(w, place, width, upper, lower):
        return upper / (1 + ((w - place) / width) ** 2) + lower / (1 + ((w + place) / width) ** 2)

    start = [abs(grid.rows[curve.argmax()]) + 0.002, 0.01, curve.max(), curve.max()]
    return abs(curve_fit(pair, grid.rows, curve, start)[0][0])


def half_widths(grid, energies=None):
    span = np.ptp(grid.columns)
    k = np.linspace(grid.columns[0] - span, grid.columns[-1] + span, 4000)
    widths = []
    for curve in sample(grid, k, grid.rows if energies is None else energies):
        top = curve.argmax()
        left = np.interp(curve[top] / 2, curve[:top], k[:top])
        right = np.interp(curve[top] / 2, curve[:top:-1], k[:top:-1])
        widths.append((right - left) / 2)
    return np.array(widths)


def corners_of_the_width(grid):
    """Below each phonon the width stops growing. Peak heights are inverse widths."""
    energy = refined(grid.rows, 801)
    inverse = 1 / sample(grid, grid.columns, energy)
    square, linear, constant = np.polyfit(grid.columns, inverse.T, 2)
    bend = -np.diff(constant - linear**2 / (4 * square), 2)
    corners, _ = find_peaks(bend, height=bend.max() / 50)
    return energy[1:-1][corners]


def counted_dopings(grid):
    """Cross every contour along paths from the zone's centre to its corner, by way of points on the
    other diagonal. Equal steps along a path sweep equal areas."""
    area = np.linspace(0, 1, 4000)[None, :]
    via = (np.arange(100)[:, None] + 0.5) / 100
    kx, ky = (
        np.where(area < 0.5, np.sqrt(2 * area) * k, 1 - np.sqrt(2 - 2 * area) * (1 - k))
        for k in (via, 1 - via)
    )
    found = [area[0, find_peaks(path, prominence=20)[0]] for path in grid.model.spectrum(kx, ky)]
    count = max(map(len, found))
    places, contours = [], []
    for place, crossings in enumerate(found):
        if len(crossings) == count:
            if len(contours) >= 2:
                # Contours may cross one another, so each is followed in its own direction.
                pace = (contours[-1] - contours[-2]) / (places[-1] - places[-2])
                ahead = contours[-1] + pace * (place - places[-1])
                crossings = crossings[linear_sum_assignment((ahead[:, None] - crossings) ** 2)[1]]
            places.append(place)
            contours.append(crossings)
    filled = [np.interp(np.arange(100), places, band).mean() for band in np.transpose(contours)]
    return sorted(1 - 2 * np.array(filled))


MEASUREMENTS = {
    **dict.fromkeys(["B1", "B2", "B3"], peak_momenta),
    **dict.fromkeys(["B1_vF", "B2_vF", "B3_vF"], slope_at_the_top),
    "B4": peak_energies,
    "B4_bbE": lowest_peak,
    "B5": energy_of_a_single_peak,
    "B6": half_the_splitting,
    **dict.fromkeys(["C1", "C2", "C3", "C4", "C5"], half_widths),
    **{name: corners_of_the_width for name in recipes() if name.startswith("D")},
    **dict.fromkeys(["E1", "E2", "E3", "E4"], counted_dopings),
}


@pytest.mark.parametrize("name", [name for name in recipes() if name != "A1"])
def test_the_answer_can_be_measured_from_the_spectrum(name):
    recipe = recipes()[name]
    kind = recipe.kind
    if name.startswith("E"):
        # Sharp contours stay apart. No other draw depends on the damping's range.
        recipe = replace(recipe, ranges={**recipe.ranges, "damping": (0.003, 0.003)})
    for model in models_of(recipe, "paper", 0) + models_of(recipe, "lab", 0):
        grid = on_grid(recipe, model, "small")
        truth = np.ravel(answer_of(recipe, grid))
        gamma = kind.gamma * (abs(truth[0]) if kind.relative_gamma else 1)
        assert np.ravel(MEASUREMENTS[name](grid)) == pytest.approx(truth, abs=gamma / 10)


def test_the_fermi_energy_is_where_the_table_falls_to_half():
    for question in draw_suite(Selection(patterns=("A1_n0",), seeds=(0, 1), resolution="150")):
        answers = [*question.problem.examples.values(), question.truth.answer]
        for text, answer in zip(question.problem.datasets.values(), answers, strict=True):
            _, energy, values = parse(text)
            assert np.interp(-500, -values[:, 0], energy) == pytest.approx(answer, abs=3e-4)


def test_the_superconductor_is_symmetrised_and_keeps_its_coherence_factors():
    (question,) = draw_suite(Selection(patterns=("B6_n0",)))
    for text in question.problem.datasets.values():
        values = parse(text)[2]
        assert np.abs(values - values[::-1]).max() <= 1
        # Without coherence factors, the deepest row would cross two equal branches.
        assert len(find_peaks(values[0], prominence=values[0].max() / 4)[0]) == 1


@pytest.mark.parametrize("name", recipes())
def test_a_question_shows_those_spectra_under_the_papers_blur(name):
    recipe = recipes()[name]
    (question,) = draw_suite(Selection(patterns=(name,), noise=(0,)))
    grids = [on_grid(recipe, model, "small") for model in models_of(recipe, "paper", 0)]
    answers = [*question.problem.examples.values(), question.truth.answer]
    assert answers == [answer_of(recipe, grid) for grid in grids]

    window = grids[-1].model.window
    columns, rows, values = parse([*question.problem.datasets.values()][-1])
    # On a grid with 2.5 points to a σ, which overhangs by 15 points.
    dk, dw = 0.002, 0.002 if window.is_map else 0.0012
    k = np.arange(columns[0] - 15 * dk, columns[-1] + 15 * dk, dk)
    energy = np.arange(rows[0] - 15 * dw, rows[-1] + 15 * dw, dw)
    sharp = sample(grids[-1], k, energy) * np.ones((energy.size, 1))
    if name[0] != "E" and name != "B6":
        sharp /= 1 + np.exp((energy[:, None] - window.fermi_level) / 8.617e-5 / window.temperature)
    pixels = np.meshgrid((rows - energy[0]) / dw, (columns - k[0]) / dk, indexing="ij")
    expected = map_coordinates(gaussian_filter(sharp, 2.5), pixels)
    assert np.abs(values - 1000 * expected / expected.max()).max() < 1.5
