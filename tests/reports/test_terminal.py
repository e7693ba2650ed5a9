import re

import pytest

from scipro_agent.reports.terminal import print_report
from scipro_agent.suites.selection import Selection
from tests.support import reports
from tests.support.reports import add_baselines, as_json, printed, words
from tests.support.stores import StoreBuilder, question, suite

EVERY_BREAKDOWN = ("--by", "tier,task,type,noise,resolution")
LONG_NAME = "openrouter/meta-llama/llama-4-maverick-17b-128e-instruct"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    models = [LONG_NAME, *(f"anthropic/claude-opus-4-5-202511{n:02}" for n in range(14))]
    types = ["A1", "B1", "B1_vF", "B2", "B3", "B4", "C1", "D1_L0.75", "D2", "E1"]
    types += ["B5", "B6", "C2", "D3", "E2"]  # Enough for an interval.
    return reports.study(tmp_path_factory.mktemp("crowd"), models, types=types)


def test_the_first_screen_answers_the_question(study):
    gain = as_json(study)["sections"][0]["gains"][0]
    mean, margin = gain["gain"]["mean"], gain["gain"]["high"] - gain["gain"]["mean"]
    screen = " ".join(" ".join(printed("report", study).splitlines()[:24]).split())
    assert f"openai/m 0.120 {gain['sandbox']:.3f} +{mean:.3f} ±{margin:.3f} 135" in screen
    assert "On the same 135 questions: guess 0.050, classic 0.500." in screen
    assert "The interpreter raises openai/m" in screen
    assert re.search("g·*T━+S·*c", screen) and "█░" in screen
    assert "95% intervals show how a figure would vary over other question types" in screen


@pytest.mark.parametrize(
    ("sandbox", "types", "verdict"),
    [
        ((0.1, 0.2), None, "lowers openai/m"),
        ((0.9, 0.1), None, "no clear difference"),
        ((0.9, 0.8), ["A1", "B1"], "no interval"),
    ],
)
def test_the_verdict_claims_no_more_than_the_interval(tmp_path, sandbox, types, verdict):
    questions = suite(types)[::5]
    with StoreBuilder(tmp_path) as store:
        store.attempts(store.solver(), questions, 0.5)
        for index, each in enumerate(questions):
            store.attempt(store.solver(mode="sandbox"), each, sandbox[index % 2])
    assert verdict in words("report", tmp_path)


def test_a_gain_comes_first_and_is_not_allowed_to_hide_a_better_guess(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(resolution="40"), 0.5)
        store.attempt(store.solver(), question(), 0.01)
        store.attempt(store.solver(mode="sandbox"), question(), 0.02)
        add_baselines(store, [question()], guess=0.05)
    first, _ = words("report", tmp_path).split("SciPro Arena: paper suite, resolution 40")
    assert "The blind guess scores 0.050" in first


def test_the_published_scores_stand_apart(study):
    ours, published = words("report", study).split("Published scores, on other questions")
    assert "o3" in published and "o3" not in ours


def test_the_report_after_a_run_is_short_and_points_to_the_rest(study, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(study.parent)
    print_report([study], Selection())
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 32 and "Cost and effort" in lines
    assert lines[-1] == f"scipro-agent report {study.name}"


def test_fifteen_models_fit_80_columns_without_colour(crowd):
    screen = printed("report", crowd)
    assert max(map(len, screen.splitlines())) <= 80 and "\x1b" not in screen
    gains = screen.split("\n\n")[1]
    assert len(re.findall(r"^claude-opus-4-5-202511\d\d +0\.120 .* \+0.* ±0.*S", gains, re.M)) == 14
    assert re.search(r"^llama-4-maverick-17b-128e- +sandbox .*\n instruct$", screen, re.M)


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_no_figure_is_lost_in_a_narrow_terminal(study, columns):
    def figures(screen):
        return sorted(re.findall(r"[+±]?\d\.\d{3}", screen))

    screen = printed("report", study, *EVERY_BREAKDOWN, columns=columns)
    assert max(map(len, screen.splitlines())) <= columns
    assert figures(screen) == figures(printed("report", study, *EVERY_BREAKDOWN, columns=400))


def test_shortening_never_makes_two_names_alike(tmp_path):
    with StoreBuilder(tmp_path) as store:
        for provider in ("compatible", "openrouter"):
            store.attempt(store.solver(f"{provider}/{'long-' * 9}name"), question(), 0.5)
    leaderboard = printed("report", tmp_path).split("\n\n")[1]
    assert "compatible/" in leaderboard and "openrouter/" in leaderboard


def test_colour_adds_nothing_but_colour(study):
    coloured = printed("report", study, FORCE_COLOR="1", TERM="xterm", NO_COLOR=None)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).split() == printed("report", study).split()
