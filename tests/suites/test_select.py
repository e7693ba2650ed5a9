"""One question at a time, secret seeds, and questions for training."""

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.suites import drawing
from scipro_agent.suites.question import Label
from scipro_agent.suites.select import draw_question, question_ids, select
from scipro_agent.suites.selection import Selection

SECRET = 2**127 + 1


def truths(seed, purpose="evaluation"):
    selection = Selection("lab", ("A1",), (0.1, 0.2), (seed,), "10")
    return [question.truth.answer for question in select(selection, purpose)]


def test_ids_are_listed_without_drawing(monkeypatch):
    monkeypatch.delattr(drawing, "draw_models")
    assert len(question_ids(Selection(seeds=(0, 1)))) == 135
    assert question_ids(Selection("lab", ("B1",), (0.125,))) == ["B1_n12.5"]
    assert question_ids(Selection("frontier", ("bands",), seeds=(0, 1), rungs=(2,))) == ["bands_r2"]


@pytest.mark.parametrize("purpose", ["evaluation", "training"])
@pytest.mark.parametrize("seed", [3, SECRET])
def test_one_question_is_the_one_that_its_suite_holds(seed, purpose):
    *_, last = select(Selection("paper", ("D1_L0.5",), (0, 0.07), (seed,), "10"), purpose)
    assert draw_question("paper", "D1_L0.5_n7", seed, purpose=purpose, resolution="10") == last
    assert last.label.seed == seed


@pytest.mark.parametrize("id", ["A1", "A*", "A1_nx", "Z9_n10", "A1_nnan"])
def test_only_an_id_names_one_question(id):
    with pytest.raises(UsageError):
        draw_question("paper", id, 0)


def test_levels_share_their_physics_only_under_a_public_seed_of_an_evaluation():
    assert len(set(truths(5))) == 1
    assert len({*truths(5), *truths(5, "training"), *truths(SECRET), *truths(SECRET + 1)}) == 7


def test_a_frontier_question_for_training_is_another():
    one, other = (
        draw_question("frontier", "bands_r1", 0, purpose=p) for p in ("evaluation", "training")
    )
    assert one.truth != other.truth


def test_secret_filters_by_the_size_of_the_seed_and_draws_nothing():
    labels = [Label("paper", "A1_n0", "A1", seed=seed) for seed in (None, 0, 2**64 - 1, 2**64)]
    assert list(map(Selection(secret=True).matches, labels)) == [False, False, False, True]
    assert list(map(Selection(seeds=(0,), secret=True).matches, labels)) == [
        False,
        True,
        False,
        True,
    ]
    with pytest.raises(UsageError, match="no store"):
        select(Selection(secret=True))
