import json
from dataclasses import replace

import numpy as np
import pytest
from scipro_baselines.guess import solve
from scipro_baselines.guess.clues import Axes
from scipro_baselines.guess.priors import PRIORS, UniformSampler

from scipro_agent.suites.catalog import recipes
from scipro_agent.suites.drawing import answer_of, on_grid
from scipro_agent.suites.statement import truth_of
from tests.support.spectra import models_of

ENERGY, MOMENTUM = np.linspace(9.8, 10, 21), np.linspace(1, 2, 31)


def write_folder(folder, test=(ENERGY, MOMENTUM), examples=()):
    """No intensity is a number, so a guess that looked at one would fail."""
    grids = [*(grid for grid, _ in examples), test]
    for name, (energy, momentum) in zip("ABCD", grids, strict=False):
        lines = [",".join(map(str, ["E / k", *momentum]))]
        lines += [f"{value}" + ",hidden" * len(momentum) for value in energy]
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")
    answers = {name: answer for name, (_, answer) in zip("ABC", examples, strict=False)}
    (folder / "examples.json").write_text(json.dumps(answers))
    return folder


def drawn_test(recipe, suite, seed):
    (model,) = models_of(replace(recipe, examples=0), suite, seed)
    return on_grid(recipe, model, "10")


def on_the_same_grid(*answers):
    return [((ENERGY, MOMENTUM), answer) for answer in answers]


@pytest.mark.parametrize("name", recipes())
def test_the_guess_knows_the_simulators_ranges(name):
    """Each true answer should rank anywhere among the guess's possible ones, with equal chance."""
    recipe, prior = recipes()[name], PRIORS[name.partition("_L")[0]]
    ranks = []
    for seed in range(100):
        grid = drawn_test(recipe, "paper", seed)
        possible = prior.sample(Axes(grid.rows, grid.columns), UniformSampler())
        ranks.append(np.mean(possible < answer_of(recipe, grid), axis=0))
    assert np.abs(np.sort(ranks, axis=0).T - np.linspace(0, 1, 100)).max() < 0.2
    assert (prior.gamma, prior.relative) == (recipe.kind.gamma, recipe.kind.relative_gamma)


@pytest.mark.parametrize("name", ["C2", "D3", "E4"])
def test_no_other_datasets_truth_would_be_a_better_guess(name, tmp_path):
    recipe = recipes()[name]
    grids = [drawn_test(recipe, "lab", seed) for seed in range(200)]
    origins = [grid.rows[-1] if name == "D3" else 0 for grid in grids]
    answers = [
        np.subtract(answer_of(recipe, grid), origin)
        for grid, origin in zip(grids, origins, strict=True)
    ]
    guess = np.array(solve(write_folder(tmp_path, (grids[0].rows, grids[0].columns)), name))

    def mean_score(answer):
        return np.mean([truth_of(recipe.kind, truth).score(answer) for truth in answers[10:]])

    assert mean_score(guess - origins[0]) > 0.95 * max(map(mean_score, answers[:10]))


@pytest.mark.parametrize("name", recipes())
def test_a_folder_with_its_own_grid_and_no_examples_gets_an_answer_that_fits(name, tmp_path):
    kind = recipes()[name].kind
    answer = solve(write_folder(tmp_path), name)
    length = {"per_row": 21, "per_column": 31, "set": kind.count}.get(kind.form)
    assert np.shape(answer) == ((length,) if length else ())
    assert np.isfinite(answer).all()
    if kind.unit == "eV" and name != "B6":
        assert 9.8 < np.min(answer) <= np.max(answer) < 10


def test_the_guess_avoids_what_the_examples_rule_out(tmp_path):
    grid = np.linspace(-0.21, 0.21, 9), MOMENTUM
    first = solve(write_folder(tmp_path, grid), "B6")
    assert abs(solve(write_folder(tmp_path, grid, [(grid, first)]), "B6") - first) > 0.01


def test_gaps_and_wrong_lengths_in_the_examples_do_no_harm(tmp_path):
    folder = write_folder(tmp_path, examples=on_the_same_grid([None] * 31, [9.9, 9.9]))
    assert np.isfinite(solve(folder, "B4")).all()


def test_a_curve_has_an_edge_but_no_dispersion(tmp_path):
    folder = write_folder(tmp_path, (ENERGY, ["Counts"]))
    assert 9.84 < solve(folder, "A1") < 9.96
    with pytest.raises(NotImplementedError):
        solve(folder, "B1")


def test_a_users_own_quantity_gets_the_median_of_its_examples(tmp_path):
    assert solve(write_folder(tmp_path, examples=on_the_same_grid(1, 7, 2)), "") == 2


def test_an_example_by_row_is_stretched_to_the_tests_rows(tmp_path):
    folder = write_folder(
        tmp_path, (ENERGY[:5], MOMENTUM), [((ENERGY[:3], MOMENTUM), [0, None, 4])]
    )
    assert solve(folder, "") == [0, 1, 2, 3, 4]


def test_with_no_type_and_no_example_there_is_no_guess(tmp_path):
    with pytest.raises(NotImplementedError):
        solve(write_folder(tmp_path), "")
