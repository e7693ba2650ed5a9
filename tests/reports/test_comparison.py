import random
import re

import pytest

from scipro_agent import UsageError
from tests.support.reports import printed, words
from tests.support.stores import StoreBuilder, suite

QUESTIONS = suite()


def store(folder, level, spread=0.05, questions=QUESTIONS, name="openai/m", repeats=1):
    chance = random.Random(str(folder.name))
    with StoreBuilder(folder) as built:
        for repeat in range(repeats):
            built.attempts(
                built.solver(name),
                questions,
                lambda label: level + chance.uniform(-spread, spread),
                repeat=repeat,
                costs=[0.01],
            )
    return folder


@pytest.mark.parametrize(
    ("level", "spread", "status", "verdict"),
    [
        (0.5, 0.05, 0, "no worse"),
        (0.48, 0.02, 0, "no worse"),
        (0.4, 0.05, 3, "worse"),
        (0.4, 0, 3, "worse"),
    ],
)
def test_the_verdict_is_the_exit_status(tmp_path, level, spread, status, verdict):
    old, new = store(tmp_path / "old", 0.5, spread), store(tmp_path / "new", level, spread)
    assert f"Verdict: {verdict}." in words("compare", old, new, status=status)


def test_too_little_is_undecided_and_an_unscored_attempt_incomplete(tmp_path):
    old = store(tmp_path / "old", 0.5)
    few = store(tmp_path / "few", 0.1, questions=QUESTIONS[:10])
    assert "Left out: 125 questions" in words("compare", old, few, status=4)
    assert "undecided" in words(
        "compare", old, store(tmp_path / "noisy", 0.5, 0.4), "--margin", "0.001", status=4
    )
    with StoreBuilder(few) as built:
        built.attempt(built.solver(), QUESTIONS[20], "error")
    assert "1 attempt went unscored" in words("compare", old, few, status=1)


def test_a_store_of_several_models_needs_a_name(tmp_path):
    store(tmp_path, 0.5, name="ollama/a:7b")
    store(tmp_path, 0.2, name="ollama/b:7b")
    with pytest.raises(UsageError, match="Pick one solver"):
        printed("compare", tmp_path, tmp_path)
    printed("compare", f"{tmp_path}:ollama/a:7b", f"{tmp_path}:b:7b", status=3)
    printed("compare", f"{tmp_path}:b:7b", f"{tmp_path}:a*")


def test_solvers_without_a_shared_question_are_refused(tmp_path):
    old, new = (
        store(tmp_path / "old", 0.5),
        store(tmp_path / "new", 0.5, questions=suite(seeds=[1])),
    )
    with pytest.raises(UsageError, match="no question in common"):
        printed("compare", old, new)


def test_detect_gives_the_size_that_the_textbook_formula_does(tmp_path):
    """Scores are independent, with a variance of 0.4² / 3, so a repeat is as good as a seed."""
    pilot = {"spread": 0.4, "questions": suite(seeds=range(3)), "repeats": 2}
    shown = words(
        "compare",
        store(tmp_path / "a", 0.5, **pilot),
        store(tmp_path / "b", 0.5, **pilot),
        "--detect",
        "0.02",
    )
    seeds, attempts, cost = re.search(r"--repeats 1 (\d+) 1 ([\d,]+) \$([\d.]+)", shown).groups()
    assert int(seeds) == pytest.approx(2.8**2 * 2 * 0.4**2 / 3 / 135 / 0.02**2, rel=0.3)
    assert int(attempts.replace(",", "")) == 135 * int(seeds) == round(float(cost) / 0.02)
    assert "--repeats 5" in shown
