"""The numbers in a report, read from its JSON."""

import json
from dataclasses import replace

import pytest
from pytest import approx

from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.catalog import recipes
from tests.support.reports import add_baselines, as_json, as_rows, standings, words
from tests.support.stores import StoreBuilder, question, suite

TEXT, SANDBOX = ("openai/m", "text"), ("openai/m", "sandbox")
GAIN = 0.2 * sum(recipe.kind.tier for recipe in recipes().values()) / 27


@pytest.fixture(scope="module")
def section(study):
    (only,) = as_json(study)["sections"]
    return only


def means(breakdown, mode, is_gain=False):
    (line,) = (
        line
        for line in breakdown["lines"]
        if (line["solver"]["mode"], line["is_gain"]) == (mode, is_gain)
    )
    return [value["mean"] for value in line["values"]]


def test_the_gain_stands_beside_the_baselines(section):
    (gain,) = section["gains"]
    assert (gain["text"], gain["sandbox"]) == approx((0.12, 0.12 + GAIN))
    assert gain["gain"]["low"] < gain["gain"]["mean"] == approx(GAIN)
    assert (gain["gain"]["questions"], gain["gain"]["clusters"]) == (135, 27)
    assert gain["references"] == approx({"baseline/guess": 0.05, "baseline/classic": 0.5})


def test_the_leaderboard_is_ranked_and_has_the_noiseless_score_and_the_effort(section):
    scores = [standing["score"]["mean"] for standing in section["leaderboard"]]
    assert scores == sorted(scores, reverse=True)
    text, sandbox = (standings(section)[solver] for solver in (TEXT, SANDBOX))
    assert (text["noiseless"]["mean"], text["noiseless"]["questions"]) == (approx(0.2), 27)
    assert (sandbox["turns"], sandbox["ran_code"], text["ran_code"]) == (2, 1, 0)
    assert (sandbox["spend"]["cost"], sandbox["spend"]["input_tokens"]) == (approx(1.35), 270_000)


def test_every_breakdown_has_both_baselines(study, section):
    found = section["breakdowns"] + as_json(study)["by_resolution"]
    assert {each["by"] for each in found} == {"tier", "task", "type", "noise", "resolution"}
    for each in found:
        models = {line["solver"]["model"] for line in each["lines"]}
        assert models == {"openai/m", "baseline/guess", "baseline/classic"}


def test_breakdowns_show_where_the_gain_is(section):
    (tiers,) = (each for each in section["breakdowns"] if each["by"] == "tier")
    assert tiers["groups"] == ["I", "II", "III"]
    assert means(tiers, "sandbox", is_gain=True) == approx([0.2, 0.4, 0.6])
    for ladder in (each for each in section["breakdowns"] if each["by"] == "noise"):
        assert means(ladder, "text") == approx([0.2, 0.1, 0.1, 0.1, 0.1])
        assert len(set(ladder["questions"])) == 1, "a row's columns differ in the noise alone"
    (text,) = (d for d in section["noise_dependence"] if d["solver"]["mode"] == "text")
    assert (text["mean_of_ratios"], text["types"]) == (approx(0.5), 27)


def test_a_question_with_more_repeats_weighs_no_more(tmp_path):
    with StoreBuilder(tmp_path) as store:
        for repeat in range(3):
            store.attempt(store.solver(), question("A1"), 1, repeat=repeat)
        store.attempt(store.solver(), question("B1"), "no_answer")
    assert standings(as_json(tmp_path)["sections"][0])[TEXT]["score"]["mean"] == 0.5


def test_a_row_of_the_csv_holds_all_that_its_score_follows_from(tmp_path):
    asked = replace(question("D2"), truth=Truth.of([1.0, 2.0], "set", 0.1, 0.2))
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), asked, 0.3)
    (row,) = as_rows(tmp_path)
    truth = Truth.of(json.loads(row["truth"]), row["form"], float(row["gamma"]), 1)
    assert truth.score(json.loads(row["answer"])[::-1]) == approx(float(row["score"]))


def test_a_cluster_is_a_type_at_one_seed(tmp_path):
    with StoreBuilder(tmp_path) as store:
        questions = suite(["A1", "B1"], seeds=range(8))
        store.attempts(store.solver(), questions, lambda label: 0.1 + 0.1 * label.seed)
    score = standings(as_json(tmp_path)["sections"][0])[TEXT]["score"]
    assert (score["questions"], score["clusters"], score["varies"]) == (80, 16, "within_strata")
    assert "over fresh seeds of these same types" in words("report", tmp_path)


def test_unscored_attempts_are_shown_both_dropped_and_as_0(tmp_path):
    questions = [question(name) for name in ("A1", "B1", "B2", "B3")]
    text = {"A1": 0.4, "B1": "no_answer", "B2": "too_long", "B3": "error"}
    with StoreBuilder(tmp_path) as store:
        store.attempts(store.solver(), questions, lambda label: text[label.type], reason="why")
        store.attempts(store.solver(mode="sandbox"), questions[:2], 0.5)
        store.attempts(store.solver(mode="sandbox"), questions[2:], 1)
        add_baselines(store, questions[:2], classic=0.3)
        add_baselines(store, questions[2:], classic=0.9)
    screen = words("report", tmp_path)
    assert "4 questions, 16 attempts, 2 unscored" in screen
    assert "n guess classic" in screen and "openai/m 0.200 0.500 +0.300 2 0.050 0.300" in screen
    assert "Score If unscored were 0 openai/m text 1 1 1 0.200 0.100 gain +0.300 +0.650" in screen
    assert "1 × too long: why" in screen


def test_a_high_score_on_a_few_questions_does_not_lead(tmp_path):
    questions = suite(["A1", "B1"])
    with StoreBuilder(tmp_path) as store:
        store.attempts(store.solver("openai/lucky"), questions[:1], 1)
        store.attempts(store.solver(), questions, 0.2)
    first, last = as_json(tmp_path)["sections"][0]["leaderboard"]
    assert (first["ranked"], last["ranked"]) == (True, False)
    assert "openai/lucky text 1.000 *1.000 *1" in words("report", tmp_path)


def test_rescoring_uses_the_authors_widths_in_every_format(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(), 0.5)
    flags = (tmp_path, "--scoring", "authors")
    assert standings(as_json(*flags)["sections"][0])[TEXT]["score"]["mean"] == approx(0.8)
    assert float(as_rows(*flags)[0]["score"]) == approx(0.8)
    assert "Score 0.800" in words("show", "A1", "--out", *flags)
    for form in ("table", "markdown", "html"):
        screen = words("report", *flags, "--format", form)
        assert "0.800" in screen and "0.500" not in screen and "released scorer" in screen
    assert float(as_rows(tmp_path)[0]["score"]) == approx(0.5)


def test_an_unknown_cost_is_never_shown_as_nothing(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver("openai/part"), question(), 1, costs=[2, None])
        store.attempt(store.solver("openai/none"), question(), 1, costs=[None])
    screen = words("report", tmp_path)
    assert "openai/part text ≥$2.00" in screen and "openai/none text unknown" in screen
    assert [row["cost"] for row in as_rows(tmp_path)] == ["", ""]
