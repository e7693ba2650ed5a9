import hashlib
import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.suites import drawing
from scipro_agent.suites.catalog import kinds, recipes
from scipro_agent.suites.drawing import answer_of, draw_suite, on_grid, plan_spectra
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import truth_of
from tests.support.spectra import models_of

SEEDS = st.integers(0, 2**128)
SUITES = st.sampled_from(["paper", "lab"])


def draw(*patterns, **flags):
    return list(draw_suite(Selection(patterns=patterns, **flags)))


def last_table(question):
    return Table.from_csv([*question.problem.datasets.values()][-1])


def digest(questions):
    data = [[dict(q.problem.datasets), dict(q.problem.examples), q.truth.answer] for q in questions]
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]


@cache
def whole_suite(suite):
    return draw(suite=suite)


@pytest.mark.parametrize("suite", ["paper", "lab"])
def test_a_suite_is_27_types_at_five_levels_that_differ_in_noise_alone(suite):
    questions = whole_suite(suite)
    assert len({question.label.id for question in questions}) == 135
    for name, kind in kinds().items():
        levels = [question for question in questions if question.label.type == name]
        assert len({question.problem.key for question in levels}) == 5
        assert len({(q.problem.statement, str(q.truth)) for q in levels}) == 1
        assert len(levels[0].problem.examples) == (1 if name in ("E2", "E3", "E4") else 3)
        if kind.form == "set":
            assert levels[0].truth.answer == sorted(levels[0].truth.answer)
            assert levels[0].problem.quantity.length == kind.count


@pytest.mark.parametrize(
    ("suite", "pinned"), [("paper", "c426e715a4ed6275"), ("lab", "c233e7a8a32567df")]
)
def test_every_number_of_seed_0_is_pinned(suite, pinned):
    """Stores know a question by its data. If this changes, users pay for every attempt again."""
    assert digest(whole_suite(suite)) == pinned


def test_a_few_truths_are_pinned():
    truths = {question.label.id: question.truth for question in whole_suite("paper")}
    assert truths["A1_n80"].answer == 6.0358
    assert truths["D3_n10"].answer == [15.1981, 15.2302, 15.2576]
    assert truths["E3_n0"].answer == [-0.8844, -0.3248, 0.3099]
    velocity = truths["B1_vF_n20"]
    assert velocity.answer == -0.3841
    assert (velocity.gamma, velocity.first.authors_gamma) == pytest.approx((0.007682, 0.138276))


@pytest.mark.parametrize("suite", ["paper", "lab"])
def test_last_bits_do_not_reach_the_data(suite, monkeypatch):
    exact, random = drawing.blurred, np.random.default_rng(0)

    def on_another_machine(*arguments):
        values = exact(*arguments)
        return values * (1 + 1e-14 * random.normal(size=values.shape)) + 1e-18

    monkeypatch.setattr(drawing, "blurred", on_another_machine)
    names = ("A1", "B3", "C4", "E1")
    usual = [question for question in whole_suite(suite) if question.label.type in names]
    assert digest(draw(*names, suite=suite)) == digest(usual)


@settings(max_examples=6)
@given(SUITES, SEEDS, st.sampled_from([name for name in kinds() if name[0] != "E"]))
def test_a_question_is_the_same_whatever_else_is_selected(suite, seed, name):
    flags = {"suite": suite, "resolution": "12"}
    (alone,) = draw(name, seeds=(seed,), noise=(0.2,), **flags)
    assert alone in draw(name, "A1", seeds=(7, seed), noise=(0.3, 0.2), **flags)


def test_seeds_and_suites_give_other_physics():
    drawn = [*draw("A1_n0", seeds=(0, 1)), *draw("A1_n1", suite="lab", seeds=(0, 1))]
    assert len({question.truth.answer for question in drawn}) == 4


def test_a_solver_is_not_told_the_seed():
    (question,) = draw("B5_n10", seeds=(918273645,))
    assert question.label.seed == 918273645
    assert "918273645" not in repr(question.problem)


@settings(max_examples=10)
@given(SUITES, SEEDS)
def test_every_feature_lies_inside_its_window(suite, seed):
    for name, recipe in recipes().items():
        for model in models_of(recipe, suite, seed):
            grid = on_grid(recipe, model, "small")
            answer = np.ravel(answer_of(recipe, grid))
            k, energy = grid.columns, grid.rows
            if name[0] == "E":
                assert (np.abs(answer) < 1).all()
            elif recipe.answer in ("momenta", "fermi_velocity", "half_widths", "phonons"):
                band = model.spectrum(k[None, :], grid.omega[:, None]).argmax(axis=1)
                assert 14 <= band.min() <= band.max() <= 85
                assert 24 <= np.ptp(band) <= 56
            if recipe.kind.unit == "eV":
                assert (energy[0] < answer).all()
                assert (answer < energy[-1]).all()
            if name[0] == "D":
                assert (np.diff(answer) > 0.0198).all()


@settings(max_examples=30)
@given(SEEDS)
def test_a_curved_band_has_no_second_branch_in_the_window(seed):
    recipe = recipes()["B2"]
    for model in models_of(recipe, "paper", seed):
        grid = on_grid(recipe, model, "small")
        rows = model.spectrum(grid.columns[None, :], grid.omega[:, None])
        assert (rows[:, [0, -1]].max(axis=1) < 0.5 * rows.max(axis=1)).all()


def copying_scores(recipe, seeds):
    for seed in seeds:
        grids = [on_grid(recipe, model, "small") for model in models_of(recipe, "paper", seed)]
        *examples, truth = (answer_of(recipe, grid) for grid in grids)
        yield from map(truth_of(recipe.kind, truth).score, examples)


@pytest.mark.parametrize("name", ["B6", "C2", "E2", "B1_vF"])
def test_examples_are_drawn_again_only_if_copying_them_would_score_a_half(name):
    assert 0.35 < max(copying_scores(recipes()[name], range(200))) < 0.5


def test_drawing_examples_again_ends_and_leaves_the_test_alone(monkeypatch):
    recipe = recipes()["B6"]
    fixed = replace(recipe, ranges={**recipe.ranges, "gap": (0.03, 0.03)})
    assert list(copying_scores(fixed, [0])) == [1, 1, 1]
    usual = models_of(recipe, "paper", 0)
    monkeypatch.setattr(drawing, "_GIVEAWAY_SCORE", 0)
    redrawn = models_of(recipe, "paper", 0)
    assert [a.window == b.window for a, b in zip(usual, redrawn, strict=True)] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "resolution", "shape"),
    [
        ("A1", "medium", (125, 125)),
        ("B1_vF", "large", (171, 300)),
        ("B6", "medium", (100, 200)),
        ("D2", "10", (6, 10)),
        ("E1", "medium", (150, 150)),
    ],
)
def test_the_resolution_changes_the_grid_and_not_the_physics(name, resolution, shape):
    (question,) = draw(f"{name}_n0", resolution=resolution)
    (small,) = (other for other in whole_suite("paper") if other.label.id == question.label.id)
    assert (last_table(question).values.shape, question.label.resolution) == (shape, resolution)
    assert (question.truth, question.problem.examples) == (small.truth, small.problem.examples)


@pytest.mark.parametrize("resolution", ["10", "small", "1000"])
def test_axes_are_even_and_exact_to_a_tenth_of_gamma(resolution):
    for recipe in recipes().values():
        grid = on_grid(recipe, models_of(recipe, "paper", 0)[-1], resolution)
        for axis in (grid.columns, grid.rows):
            error = np.abs(axis - np.linspace(axis[0], axis[-1], axis.size)).max()
            assert error < min(0.0003, 0.06 * (axis[1] - axis[0]))


@pytest.mark.parametrize("intensity", [1, 10, 1000, 10**9])
def test_the_brightest_pixel_is_exactly_the_intensity(intensity):
    (question,) = draw("B1_n20", intensity=intensity)
    values = last_table(question).values
    assert (values.max(), question.label.intensity) == (intensity, intensity)
    assert (values == values.round()).all()


def test_the_noise_level_is_its_mean_over_the_clean_maximum():
    recipe = recipes()["B6"]
    grid = on_grid(recipe, models_of(recipe, "paper", 0)[-1], "small")
    paper = drawing.PaperInstrument(grid, 10**6)
    clean = paper.values(0, None).ravel() / 10**6
    noisy = np.mean([paper.values(0.3, np.random.RandomState(n)) for n in range(40)], axis=0)
    signal, noise = np.polyfit(clean, noisy.ravel(), 1)
    assert noise / signal == pytest.approx(0.3, rel=0.02)


def test_the_lab_level_is_one_over_the_root_of_the_peak_counts():
    quiet, noisy = draw("A1", suite="lab", noise=(0, 0.1))
    expected, counts = last_table(quiet).values / 100, last_table(noisy).values
    assert noisy.label.intensity is None
    assert np.percentile(expected, 99.8) == pytest.approx(100, rel=0.1)
    lit = expected > 10
    assert np.mean((counts - expected)[lit] ** 2 / expected[lit]) == pytest.approx(1, abs=0.1)


def test_in_the_lab_the_main_band_stays_the_brightest():
    for question in draw("B3", suite="lab", noise=(0,), seeds=tuple(range(6))):
        table = last_table(question)
        brightest = table.columns[table.values.argmax(axis=1)]
        off = np.abs(brightest - question.truth.answer) / np.ptp(table.columns)
        assert np.sum(off > 0.05) <= 5, "only hot pixels may outshine it"


def test_every_level_has_an_id_of_its_own():
    levels = (0.125, 0.12, 0.13, 0.001, 0.0001, -0.0, 0.07, 0.1 + 0.2, 0.3, 10)
    ids = [question.label.id for question in draw("A1", noise=levels, resolution="10")]
    assert ids == [f"A1_n{n}" for n in (12.5, 12, 13, 0.1, 0.01, 0, 7, 30, 1000)]


def test_patterns_match_types_and_ids():
    plan = plan_spectra(Selection(patterns=("B1", "C?_n5", "D1_L0.5_n40")))
    assert plan.levels == {
        "B1": [0, 0.1, 0.2, 0.3, 0.4],
        **{f"C{n}": [0.05] for n in range(1, 6)},
        "D1_L0.5": [0.4],
    }


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ({"patterns": ("Z9",)}, "B1_vF"),
        ({"patterns": ("A1", "b1")}, "'b1' matches no question"),
        ({"patterns": ("A1_n10",)}, "A1_n20.*--noise"),
        ({"noise": (0.1, -0.1)}, "0.0001 to 10"),
        ({"noise": (20,)}, "0.2 for 20%"),
        ({"noise": (1e-30,), "suite": "lab"}, "0.0001 to 10"),
        ({"noise": (float("nan"),)}, "0.0001 to 10"),
        ({"resolution": "1001"}, "10 to 1000"),
        ({"resolution": "9"}, "10 to 1000"),
        ({"resolution": "²"}, "small, medium, large"),
        ({"resolution": ""}, "small, medium, large"),
        ({"seeds": (-1,)}, "from 0"),
        ({"seeds": (2**128 + 1,)}, "from 0"),
        ({"seeds": (1.0,)}, "whole numbers"),
        ({"seeds": range(10**30)}, "at most 1,000 seeds"),
        ({"noise": (0.1,) * 101}, "at most 100 levels"),
        ({"intensity": 0}, "from 1"),
        ({"intensity": 100, "suite": "lab"}, "raw counts"),
        ({"suite": "other"}, "paper and lab"),
    ],
)
def test_a_bad_selection_is_refused_before_anything_is_drawn(flags, remedy):
    with pytest.raises(UsageError, match=remedy):
        draw_suite(Selection(**flags))


def test_questions_are_drawn_only_as_they_are_taken():
    questions = draw_suite(Selection(seeds=tuple(range(1000))))
    assert next(questions).label.id == "A1_n0"


def test_another_process_draws_the_same():
    code = (
        "from scipro_agent.suites.drawing import *;"
        "print(*(q.problem.key for q in draw_suite(Selection(patterns=('D2_n10',)))))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split() == [draw("D2_n10")[0].problem.key]
