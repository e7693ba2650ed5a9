"""`report --figures`, and the tables that say why answers lost."""

import csv
from dataclasses import replace

import pytest
from PIL import Image

from scipro_agent import UsageError
from scipro_agent.scoring.truth import Truth
from tests.support.reports import add_baselines, as_json, as_rows, printed, standings, words
from tests.support.stores import StoreBuilder, question, suite


def ladder(seeds=(0,)):
    return [
        question(
            "A1",
            seed=seed,
            data=f"{name}{rung}",
            suite="frontier",
            id=f"{name}_r{rung}",
            type=name,
            rung=rung,
            resolution=None,
            intensity=None,
        )
        for seed in seeds
        for name in ("atoms", "bands")
        for rung in range(1, 9)
    ]


def test_each_figure_comes_as_pdf_png_and_its_numbers(tmp_path):
    with StoreBuilder(tmp_path) as store:
        for size in ("small", "large"):
            questions = suite(["A1"], resolution=size)
            for mode, score in (("text", 0.2), ("sandbox", 0.7)):
                store.attempts(store.solver("openai/a_%&$", mode), questions, score, costs=[0.1])
            add_baselines(store, questions)
    printed("report", tmp_path, "--figures", folder := tmp_path / "figures")
    for name in ("leaderboard", "gain", "tier-by-noise", "cost", "answers-A1_n0"):
        stem = folder / f"{name}-1-paper-small-1000"
        assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert Image.open(stem.with_suffix(".png")).width == 3.4 * 300
    (gain,) = csv.DictReader((folder / "gain-1-paper-small-1000.csv").open())
    assert float(gain["gain"]) == pytest.approx(0.5)
    sizes = {row["resolution"] for row in csv.DictReader((folder / "resolution.csv").open())}
    assert sizes == {"small", "large"}
    assert r"openai/a\_\%\&\$ & sandbox & 0.700" in next(folder.glob("table*.tex")).read_text()


def test_a_ladder_gives_score_by_rung_and_reach_with_an_interval(tmp_path):
    with StoreBuilder(tmp_path) as store:
        scores = lambda q: 0.99 - q.seed / 50 if q.rung <= 3 else 0.01 + q.seed / 100  # noqa: E731
        store.attempts(store.solver(mode="sandbox"), ladder(range(2)), scores)
    reach = standings(as_json(tmp_path)["sections"][0])["openai/m", "sandbox"]["reach"]
    assert (
        reach["low"] < reach["mean"] == pytest.approx(3 * 0.98 + 5 * 0.015) and reach["high"] < 3.2
    )
    shown = words("report", tmp_path, "--public", "--figures", tmp_path / "figures")
    assert "By rung" in shown and "By type" in shown
    assert len((tmp_path / "figures" / "rung.csv").read_text().splitlines()) == 9


@pytest.mark.parametrize(
    ("answer", "diagnosis"),
    [
        ([1.0, 2.0, 4.0], "exact"),
        ([1.1, 2.1, 4.1], "near"),
        ([7.0, 7.0, 7.0], "far"),
        ([-1.0, -2.0, -4.0], "sign"),
        ([0.5, 1.0, 2.0], "factor_2"),
        ([1e3, 2e3, 4e3], "factor_1000"),
        ([4.0, 2.0, 1.0], "reversed"),
    ],
)
def test_why_an_answer_lost_leads_to_its_attempt(tmp_path, answer, diagnosis):
    asked = replace(question("B1"), truth=Truth.of([1.0, 2.0, 4.0], "per_row", 0.1, 0.1))
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), asked, 1, answer=answer)
        store.attempt(store.solver(), question(), "no_answer")
    assert [row["diagnosis"] for row in as_rows(tmp_path)] == ["no_answer", diagnosis]
    assert printed("show", "--out", tmp_path, "--why", diagnosis).startswith("B1_n0")


def test_one_type_with_many_repeats_gets_an_interval_that_is_named_so(tmp_path):
    with StoreBuilder(tmp_path) as store:
        for repeat in range(20):
            store.attempts(store.solver(), suite(["A1"]), 0.3 + repeat / 50, repeat=repeat)
    assert "over repeats of these same questions" in words("report", tmp_path, "--by", "noise")
    score = standings(as_json(tmp_path)["sections"][0])["openai/m", "text"]["score"]
    assert score["high"] - score["low"] == pytest.approx(2 * 2 * 0.118 / 10, rel=0.1)


def test_pairs_of_dimensions_and_of_solvers(study):
    assert "By noise: tier III" in words("report", study, "--by", "tier:noise")
    shown = words("report", study, "--versus", "baseline/classic", "--model", "*/m,classic")
    assert "Paired differences from baseline/classic" in shown and "baseline/guess" not in shown


def test_the_gaussian_has_the_same_half_width(tmp_path):
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), question(), 0.5)
        store.attempt(store.solver(), question("B1"), 0.2)
    found = [float(row["score"]) for row in as_rows(tmp_path, "--scoring", "gaussian")]
    assert found == pytest.approx([0.5, 1 / 16])


def test_a_files_suffix_gives_its_format(study, tmp_path):
    printed("report", study, "--output", tmp_path / "x.json")
    assert (tmp_path / "x.json").read_text().startswith("{")
    with pytest.raises(UsageError, match=r"cannot be written as \.pdf"):
        printed("report", study, "--output", tmp_path / "x.pdf")
