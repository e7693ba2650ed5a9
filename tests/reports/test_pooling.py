"""What counts once, and what is never mixed."""

import shutil
from dataclasses import replace

import pytest
from pytest import approx

import scipro_agent
from scipro_agent import UsageError
from scipro_agent.scoring.truth import Truth
from tests.support.reports import as_json, as_rows, standings, words
from tests.support.stores import StoreBuilder, question


def store_of(folder, result, *, finished="2030-01-01", mode="text", **options):
    with StoreBuilder(folder) as store:
        store.attempt(store.solver(mode=mode), question(), result, costs=[1], **options)
        for table in ("attempts", "requests"):
            store.query(f"UPDATE {table} SET finished = ?", finished)
    return folder


def scores(report):
    return [[s["score"]["mean"] for s in section["leaderboard"]] for section in report["sections"]]


def test_a_store_named_twice_or_copied_counts_once(tmp_path):
    store = store_of(tmp_path / "a", 0.5)
    assert as_json(store, store, store / "store.sqlite") == as_json(store)
    both = as_json(store, shutil.copytree(store, tmp_path / "copy"))
    assert (both["attempts"], both["duplicates"], both["spend"]["cost"]) == (1, 1, 1)


def test_a_score_takes_the_place_of_an_error_and_both_bills_count(tmp_path):
    stores = store_of(tmp_path / "a", "error"), store_of(tmp_path / "b", 0.9, finished="2031-01-01")
    for order in (stores, stores[::-1]):
        (row,) = as_rows(*order)
        assert (float(row["score"]), float(row["cost"])) == approx((0.9, 2))
    assert "1 attempt stood in more than one store" in words("report", *stores)


def test_different_attempts_under_one_key_are_never_dropped(tmp_path):
    old, new = store_of(tmp_path / "a", 0.2), store_of(tmp_path / "b", 0.8, finished="2031-01-01")
    assert scores(as_json(old, new)) == [approx([0.5])]
    assert [(row["repeat"], row["cost"]) for row in as_rows(new, old)] == [
        ("0", "1.0"),
        ("1", "1.0"),
    ]
    named = words("report", f"old={old}", f"new={new}")
    assert "openai/m (new) text 0.800" in named and "openai/m (old) text 0.200" in named


def test_two_servers_stand_apart(tmp_path):
    stores = [
        store_of(tmp_path / h, s, server=f"http://{h}/v1") for h, s in (("a", 0.2), ("b", 0.8))
    ]
    assert "openai/m (at b/v1) text 0.800" in words("report", *stores)


def test_stores_that_disagree_on_a_truth_are_refused_until_the_user_says_whose_holds(tmp_path):
    mine = store_of(tmp_path / "mine", 0.96)
    with StoreBuilder(theirs := tmp_path / "theirs") as store:
        other = replace(question(), truth=Truth.of(5.0, "number", 0.1, 0.2))
        store.attempt(store.solver("openai/other"), other, 1)
    with pytest.raises(UsageError, match=r"A1_n0.*--truth-from"):
        as_json(mine, theirs)
    assert scores(as_json(mine, theirs, "--truth-from", mine)) == [approx([0.96, 0], abs=0.01)]


@pytest.mark.parametrize(
    ("flags", "held"),
    [
        (["--seed", "0,7"], "seed 0"),
        (["--questions", "A1,Z9"], "type A1"),
        (["--model", "x"], "openai/m"),
    ],
)
def test_a_filter_that_names_what_no_store_has_is_refused_with_what_there_is(tmp_path, flags, held):
    with pytest.raises(UsageError, match=held):
        as_json(store_of(tmp_path, 1), *flags)


def test_large_seeds_are_exact_beside_questions_without_one(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(seed=2**53 + 1), 1)
        mine = question(data="mine", suite="/mine")
        store.attempt(store.solver(), replace(mine, label=replace(mine.label, seed=None)), 1)
    assert list(scipro_agent.results(tmp_path)["seed"].dropna()) == [2**53 + 1]


def test_common_ranks_on_what_is_shared_and_the_command_fills_the_gaps(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempts(
            store.solver("openai/all"),
            [question(), question("B1")],
            lambda q: 0.9 if q.type == "A1" else 0.1,
        )
        store.attempt(store.solver("openai/some"), question(), 0.7)
    assert scores(as_json(tmp_path, "--common")) == [approx([0.9, 0.7])]
    (command,) = as_json(tmp_path)["sections"][0]["gaps"]
    assert "--model openai/some --mode text --suite paper --questions B1_n0" in command
    assert "--out" in words("report", tmp_path, "--common")


def test_modes_from_different_stores_are_paired(tmp_path):
    stores = store_of(tmp_path / "a", 0.2), store_of(tmp_path / "b", 0.7, mode="sandbox")
    assert as_json(*stores)["sections"][0]["gains"][0]["gain"]["mean"] == approx(0.5)


@pytest.mark.parametrize(
    "other", [{"suite": "lab"}, {"suite": "/mine"}, {"resolution": "large"}, {"intensity": 50}]
)
def test_suites_resolutions_and_intensities_stand_apart(tmp_path, other):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(), 0.2)
        store.attempt(store.solver(), question(data="other", **other), 0.8)
    assert sorted(scores(as_json(tmp_path))) == [approx([0.2]), approx([0.8])]


def test_seeds_are_pooled_and_the_title_says_so(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(seed=0), 0.2)
        store.attempt(store.solver(), question(seed=1), 0.8)
    assert scores(as_json(tmp_path)) == [approx([0.5])]
    assert "seeds 0 and 1 pooled" in words("report", tmp_path)


def test_settings_get_rows_of_their_own_and_pair_only_with_their_like(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(effort="low"), question(), 0.1)
        store.attempt(store.solver(mode="sandbox", effort="low"), question(), 0.3)
        store.attempt(store.solver(mode="sandbox", effort="low", images=True), question(), 0.4)
        store.attempt(store.solver(mode="sandbox", effort="high"), question(), 0.9)
    (section,) = as_json(tmp_path)["sections"]
    gains = {gain["solver"]["variant"]: gain["gain"]["mean"] for gain in section["gains"]}
    assert gains == approx({"effort=low": 0.2, "effort=low, images": 0.3})
    assert "openai/m (effort=high) sandbox 0.900" in words("report", tmp_path, columns=120)


def test_a_baseline_that_ran_in_both_places_appears_once(tmp_path):
    with StoreBuilder(tmp_path) as store:
        for mode in ("sandbox", "baseline"):
            store.attempt(store.solver("baseline/classic", mode, source="1"), question(), 0.5)
    (standing,) = standings(as_json(tmp_path)["sections"][0]).values()
    assert standing["statuses"]["answered"] == 1


def test_attempts_at_data_that_have_since_changed_stand_apart(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(data="old"), 0.2)
        store.attempt(store.solver(), question(data="new"), 0.8)
    report = as_json(tmp_path)
    assert scores(report) == [approx([0.8]), approx([0.2])]
    assert [section["superseded"] for section in report["sections"]] == [False, True]


def test_an_export_of_a_suite_is_not_reported_again(tmp_path):
    drawn = question()
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), drawn, 0.2)
        store.add_question(replace(drawn, label=replace(drawn.label, suite="/export")))
    assert [section["suite"] for section in as_json(tmp_path)["sections"]] == ["paper"]
    assert len(as_rows(tmp_path)) == len(as_rows(tmp_path, "--suite", "/export")) == 1


def test_resolutions_are_compared_in_order_on_the_questions_they_share(tmp_path):
    with StoreBuilder(tmp_path) as store:
        for resolution, score in (("large", 0.1), ("40", 0.3), ("small", 0.2)):
            store.attempt(store.solver(), question(resolution=resolution), score)
        store.attempt(store.solver(), question("B1"), 1)
    screen = words("report", tmp_path, "--by", "resolution")
    assert "40 small large openai/m text 0.300 0.200 0.100 questions 1 1 1" in screen


def test_types_with_resolutions_of_their_own_are_compared_apart(tmp_path):
    """As in the authors' tree, where a resolution is a number of columns."""
    with StoreBuilder(tmp_path) as store:
        for name, columns in (("A1", 40), ("A1", 80), ("B1", 100), ("B1", 200), ("E1", 50)):
            label = {"suite": "/tree", "id": f"{name}_r{columns}", "resolution": str(columns)}
            store.attempt(store.solver(), question(name, **label), columns / 1000)
    screen = words("report", tmp_path, "--by", "resolution")
    assert "/tree, A1 Solver Mode 40 80 openai/m text 0.040 0.080" in screen
    assert "/tree, B1 Solver Mode 100 200 openai/m text 0.100 0.200" in screen
    assert "Nothing to compare" in words(
        "report", tmp_path, "--by", "resolution", "--questions", "A1_r40,E1"
    )
