"""model-fit answers in the sense that the examples show, and is not misled by a bad one."""

from dataclasses import replace

import numpy as np
import pytest
from scipro_baselines.model_fit import solve

from tests.support.beamline import Beamline, experiment, peak, write_folder

SMALL = Beamline(omega=(-0.3, 0.05, 30), k=(0, 0.6, 36), thermal=0.01, peak=10_000)


def taught(folder, question_type, convention, examples=3):
    """The answer and the truth, where `convention` restates every answer."""
    beamlines = [replace(SMALL, fermi=5 + 3 * seed) for seed in range(examples + 1)]
    runs = [experiment(question_type, line, seed) for seed, line in enumerate(beamlines)]
    *shown, (test, truth) = [
        (scan, convention(answer, line))
        for (scan, answer), line in zip(runs, beamlines, strict=True)
    ]
    return solve(write_folder(folder, test, shown), question_type), truth.tolist()


def edges(folder, errors):
    """The error of the answer, after examples whose stated answers have these errors."""
    runs = [experiment("A1", SMALL, seed) for seed in range(len(errors) + 1)]
    examples = [(scan, truth + error) for (scan, truth), error in zip(runs, errors, strict=False)]
    return solve(write_folder(folder, runs[-1][0], examples), "A1") - SMALL.fermi


@pytest.mark.parametrize(
    ("question_type", "convention", "examples"),
    [
        ("C1", lambda width, _: 2 * width, 1),
        ("C1", lambda width, _: 1.7 * width, 2),
        ("B1", lambda momenta, _: momenta[::-1], 1),
        ("B1_vF", lambda slope, _: -slope, 2),
        ("B4_bbE", lambda energy, beamline: 1000 * (beamline.fermi - energy), 1),
        ("B4", lambda energies, beamline: energies - beamline.fermi, 1),
        ("E1", lambda doping, _: 1 - doping, 1),
    ],
    ids=["full width", "any factor", "top first", "sign", "meV below E_F", "with NaN", "filling"],
)
def test_a_convention_is_learned(tmp_path, question_type, convention, examples):
    answer, truth = taught(tmp_path, question_type, convention, examples)
    known = np.isfinite(truth)
    np.testing.assert_allclose(np.array(answer)[known], np.array(truth)[known], 0.03, 0.002)


@pytest.mark.parametrize("velocity", [1, 1.8])
def test_one_noisy_example_teaches_a_full_width(tmp_path, velocity):
    """Near a velocity of 2, a half width in energy would explain the example too."""

    def scan(slope, beamline):
        def band(k, omega):
            return peak(k - 0.3 - (omega + 0.15) / slope, 0.03)

        return beamline.measure(band, np.random.default_rng(0))

    example = scan(velocity, replace(SMALL, peak=15)), np.full(30, 0.06)
    answer = solve(write_folder(tmp_path, scan(-1.2, SMALL), [example]), "C1")
    assert answer == pytest.approx([0.06] * 30, abs=0.004)


@pytest.mark.parametrize("slopes", [(1, 1.4, -1.2), (-1, -1.4, -1.2)])
def test_a_speed_is_told_from_a_slope(tmp_path, slopes):
    def scan(slope):
        def band(k, omega):
            return peak(k - 0.3 - (omega + 0.15) / slope, 0.02)

        return SMALL.measure(band, np.random.default_rng(0))

    examples = [(scan(slope), abs(slope)) for slope in slopes]
    test = scan(-1.1 * slopes[0])
    assert solve(write_folder(tmp_path, test, examples), "B1_vF") == pytest.approx(1.1, rel=0.02)


@pytest.mark.parametrize(
    ("errors", "learned"),
    [
        ((0.02, 0.02, 0.02), 0.02),
        ((0.05, 0, 0), 0),
        ((0.05, -0.03, 0.1), 0),
        ((0.02,), 0),
    ],
    ids=["shared offset", "one wrong example", "examples that disagree", "one is no proof"],
)
def test_an_offset_is_learned_only_if_the_examples_agree_on_it(tmp_path, errors, learned):
    assert edges(tmp_path, errors) == pytest.approx(learned, abs=0.002)


def test_examples_that_teach_nothing_are_passed_over(tmp_path):
    scan, truth = experiment("A1", SMALL)
    blank = replace(scan, counts=0 * scan.counts)
    write_folder(tmp_path, scan, [(blank, 3.0), (scan, [1.0, 2.0]), (scan, np.nan)])
    assert solve(tmp_path, "A1") == pytest.approx(truth, abs=0.002)
