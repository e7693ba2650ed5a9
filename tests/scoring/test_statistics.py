import numpy as np
import pytest
from scipy import stats

from scipro_agent.scoring.statistics import (
    MIN_CLUSTERS,
    Design,
    mean_difference,
    mean_score,
    question_means,
    student_t_975,
)
from tests.support.coverage import coverage

NAN = float("nan")


def independent(count):
    return Design.of(range(count), range(count))


def uniform(*shape):
    return np.random.default_rng(0).uniform(size=shape)


def test_repeats_are_averaged_before_questions():
    means = question_means(np.array([0, 0, 0, 1, 1, 2]), np.array([1, 1, 1, 0, NAN, NAN]), 4)
    np.testing.assert_array_equal(means, [1, 0, NAN, NAN])
    estimate = mean_score(means, independent(4))
    assert (estimate.mean, estimate.questions) == (0.5, 2)


def test_without_a_score_there_is_no_estimate():
    assert mean_score(np.array([NAN]), independent(1)) is None
    assert mean_difference(np.array([1, NAN]), np.array([NAN, 1]), independent(2)) is None


def test_a_difference_is_on_the_questions_that_both_have():
    gain = mean_difference(np.array([0.9, 0.5, NAN]), np.array([NAN, 0.4, 0]), independent(3))
    assert (gain.mean, gain.questions) == (pytest.approx(0.1), 1)


def test_independent_questions_give_the_paired_t_interval():
    first, second = uniform(2, 30)
    gain = mean_difference(first, second, independent(30))
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx(expected, abs=1e-4)


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    scores, clusters = uniform(20), np.arange(20).repeat(5)
    once = mean_score(scores, independent(20))
    copied = mean_score(scores.repeat(5), Design.of(clusters, clusters))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    assert (copied.questions, copied.clusters, copied.varies) == (100, 20, "clusters")


def test_with_several_seeds_the_differences_between_types_are_no_uncertainty():
    types = np.arange(12).repeat(2)
    scores = 0.9 * uniform(12)[types] + 0.01 * uniform(24)
    over_seeds = mean_score(scores, Design.of(range(24), types))
    over_types = mean_score(scores, independent(24))
    assert over_seeds.varies == "within_strata"
    assert over_seeds.high - over_seeds.low < 0.01 < 0.1 < over_types.high - over_types.low


def test_an_interval_over_types_does_not_take_more_seeds_for_more_types():
    types = np.arange(20).repeat(5)[4:]  # The first type has one seed only.
    scores = uniform(20)
    by_type = mean_score(scores[types], Design.of(types, types))
    by_seed_and_type = mean_score(scores[types], Design.of(range(types.size), types))
    assert (by_seed_and_type.varies, by_seed_and_type.clusters) == ("clusters", 20)
    assert by_seed_and_type.low == pytest.approx(by_type.low)


def test_too_few_clusters_get_no_interval():
    for count, has_interval in ((MIN_CLUSTERS - 1, False), (MIN_CLUSTERS, True)):
        clusters = np.arange(count).repeat(5)
        estimate = mean_score(uniform(5 * count), Design.of(clusters, clusters))
        assert (estimate.low is not None) == has_interval


@pytest.mark.parametrize("score", [0.0, 0.3, 1.0])
def test_scores_that_never_vary_get_no_interval(score):
    assert mean_score(np.full(30, score), independent(30)).low is None


@pytest.mark.parametrize("rare", [1e-9, 1.0])
def test_a_score_and_its_interval_stay_between_0_and_1(rare):
    scores = np.array([rare] + [0.0] * 19)
    for estimate in (mean_score(each, independent(20)) for each in (scores, 1 - scores)):
        assert 0 <= estimate.low < estimate.mean < estimate.high <= 1


@pytest.mark.parametrize("freedom", [3, 4.5, 9, 26, 1000])
def test_students_t_agrees_with_scipy(freedom):
    assert student_t_975(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.002)


@pytest.mark.parametrize(("solver", "seeds"), [("middling", 1), ("strong", 3)])
def test_the_intervals_cover_the_truth_95_times_in_100(solver, seeds):
    for share in coverage(solver, 27, seeds, trials=1500):
        assert 0.93 <= share <= 0.97


def test_intervals_that_ignore_the_clusters_do_not():
    assert max(coverage("middling", 27, 1, trials=300, clustered=False)) < 0.8
