from itertools import permutations
from math import inf, log, nan

import numpy as np
import pytest

from scipro_agent.scoring.truth import TrueValue, Truth, lorentzian
from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.statement import truth_of

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("error", "score"), [(0, 1), (1, 0.5), (-1, 0.5), (2, 0.2), (-3, 0.1)])
def test_a_number_scores_by_its_error_in_units_of_gamma(error, score):
    assert lorentzian(24.98 + 0.003 * error, 24.98, 0.003) == pytest.approx(score)


def test_an_array_scores_the_mean_of_its_elements_in_their_order():
    truth = Truth.of([1, 2, 3], "per_row", 1, 1)
    assert truth.score([1, 3, 6]) == pytest.approx((1 + 0.5 + 0.1) / 3)
    assert truth.score([3, 2, 1]) == pytest.approx((0.2 + 1 + 0.2) / 3)


@pytest.mark.parametrize("form", ["per_row", "per_column", "set"])
@pytest.mark.parametrize("answer", [[], 1.0, [1, 2], [1, 2, 3, 3]])
def test_a_wrong_length_scores_nothing(answer, form):
    assert Truth.of([1, 2, 3], form, 1, 1).score(answer) == 0


@pytest.mark.parametrize("unordered", [False, True])
@pytest.mark.parametrize("wild", [nan, inf, -inf, 1e308])
def test_a_wild_element_loses_its_own_share_alone(wild, unordered):
    assert lorentzian([1, wild], [1, 2], 0.003, unordered=unordered) == 0.5
    assert lorentzian(wild, 2, 0.003) == 0


@pytest.mark.parametrize("unordered", [False, True])
@pytest.mark.parametrize("filler", [nan, 900])
def test_where_the_truth_is_nan_the_element_is_left_out(filler, unordered):
    assert lorentzian([1, filler, 4], [1, nan, 3], 1, unordered=unordered) == 0.75


def test_a_set_takes_the_best_pairing_which_need_not_be_the_sorted_one():
    truth = Truth.of([0, 10], "set", 1, 1)
    assert truth.score([10, 0]) == 1
    assert truth.score([10, 20]) == pytest.approx((1 + 1 / 401) / 2)


def test_one_good_number_cannot_be_used_twice():
    assert Truth.of([0, 3], "set", 1, 1).score([0, 0]) == pytest.approx((1 + 0.1) / 2)


@pytest.mark.parametrize("size", [3, 4, 5, 6])
def test_no_order_of_a_set_scores_more_as_an_array(size):
    answer, truth = np.random.default_rng(size).random((2, size)).tolist()
    best = max(lorentzian(list(order), truth, 0.1) for order in permutations(answer))
    assert lorentzian(answer, truth, 0.1, unordered=True) == pytest.approx(best)


@pytest.mark.parametrize(
    ("name", "true", "standard", "authors"),
    [
        ("A1", 7.3, 0.003, 0.003),
        ("B1", [0.1, 0.2], 0.005, 0.005),
        ("B4", [7.1, 7.2], 0.003, 0.005),
        ("B2_vF", -1.5, 0.03, 0.54),
        ("D1_L1", 7.3, 0.003, 0.009),
        ("D2", [7.2, 7.3], 0.003, 0.009),
        ("E3", [-0.7, -0.3, 0.2], 0.03, 0.01),
    ],
)
def test_each_rule_halves_the_score_at_its_own_width(name, true, standard, authors):
    truth = truth_of(kinds()[name], true)
    assert truth.score(np.add(true, standard)) == pytest.approx(0.5)
    assert truth.score(np.add(true, authors), "authors") == pytest.approx(0.5)


def test_a_velocity_of_the_wrong_sign_scores_almost_nothing():
    assert truth_of(kinds()["B1_vF"], -0.5).score(0.5) == pytest.approx(1e-4, rel=0.01)


def test_the_gaussian_has_the_same_half_width_and_no_long_tail():
    truth = Truth.of(1.0, "number", 0.5, 9)
    scores = [truth.score(x, "gaussian") for x in (1.0, 1.5, 2.0, 1e30, nan)]
    assert scores == [1, 0.5, 1 / 16, 0, 0]


NAMED = Truth(
    {
        "sites": TrueValue([[0, 0], [5, 9.5]], "parts", 1, 1, period=10),
        "gap": TrueValue(2.0, "number", 1, 1),
    }
)


def test_parts_are_paired_round_the_cell_and_spare_guesses_cost():
    assert NAMED.score({"sites": [[5, 0.5], [0, 0]], "gap": 2.0}) == (0.75 + 1) / 2
    assert NAMED.score({"sites": [[0, 0]]}) == 0.5 / 2
    assert NAMED.score({"sites": [[0, 0], [5, 9.5], [nan, 1], [2, 2]]}) == 0.5 / 2


def test_the_log_error_tells_far_answers_apart_and_no_answer_is_the_worst():
    truth = Truth.of(0.0, "number", 2, 9)
    rewards = [truth.log_error(x) for x in (0.0, 2.0, 2e3, 2e5, 1e300, nan, [1, 2], None)]
    worst = -log(1 + 1e12)
    assert rewards == pytest.approx([0, -log(2), -log(1 + 1e6), -log(1 + 1e10), *[worst] * 4])
    assert NAMED.log_error(NAMED.answer) == 0
    assert NAMED.log_error({"sites": [[0, 0]]}) == pytest.approx(worst * 3 / 4)
