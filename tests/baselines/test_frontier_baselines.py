import json
from importlib import import_module

import numpy as np
import pytest
from scipro_baselines import classic, guess
from scipro_baselines.eventlist import EventList, read_events, read_setup
from scipro_baselines.model_fit.frontier.clock import Deadline
from scipro_baselines.model_fit.frontier.events import Curves, maximise
from scipro_baselines.model_fit.frontier.grains import PowderLikelihood

from scipro_agent.suites.frontier import PlannedQuestion
from tests.support.frontier import TYPES, question


def folder_of(drawn, folder):
    for name, content in drawn.problem.contents.items():
        (folder / name).write_bytes(content)
    return folder


def model_fit(name):
    return import_module(f"scipro_baselines.model_fit.frontier.{name}").solve


@pytest.mark.parametrize("name", TYPES)
def test_the_textbook_method_clears_rung_1_and_a_guess_does_not(name, tmp_path):
    drawn = question(name, 1)
    folder = folder_of(drawn, tmp_path)
    guessed, fitted = (json.loads(json.dumps(one.solve(folder, name))) for one in (guess, classic))
    assert drawn.truth.score(guessed) < 0.1
    assert drawn.truth.score(fitted) > 0.6


@pytest.mark.parametrize(
    ("name", "rung"),
    [("atoms", 3), ("bands", 1), ("grains", 1), ("hopping", 3), ("jitter", 1), ("pockets", 1)],
)
def test_model_fit_comes_near_the_ceiling(name, rung, tmp_path):
    drawn = question(name, rung)
    assert drawn.truth.score(model_fit(name)(folder_of(drawn, tmp_path))) > 0.9


@pytest.mark.parametrize("name", TYPES)
def test_model_fit_still_answers_when_its_time_is_up(name, tmp_path):
    drawn = question(name, 3)
    answer = model_fit(name)(folder_of(drawn, tmp_path), seconds=0)
    assert np.isfinite(answer[drawn.problem.quantity.name]).all()


def test_a_fit_of_grains_from_the_truth_gains_about_one_for_each_parameter(tmp_path):
    """A fit whose steps all failed would stay at the truth, and claim a ceiling of 1."""
    planted = PlannedQuestion("grains", 3, 0).drawing().planted
    folder = folder_of(question("grains", 3), tmp_path)
    likelihood = PowderLikelihood(read_events(folder), read_setup(folder), 48, 150)
    truth = Curves.of(planted.coefficients, planted.weights)
    before = -2 * likelihood.expect(truth, range(likelihood.events.frames)).log_likelihood
    after = maximise(likelihood, truth, 4, Deadline(300))[1]
    assert 0.5 < (before - after) / planted.coefficients.size < 2


def test_the_richest_frames_keep_their_own_electrons():
    frame = np.repeat(np.arange(4), [1, 3, 2, 4])
    rich = EventList(frame, np.array([frame, np.arange(10.0)])).richest(7)
    frames = np.split(rich.coordinates[1], rich.bounds[1:-1])
    assert sorted(one.tolist() for one in frames) == [[1, 2, 3], [6, 7, 8, 9]]
