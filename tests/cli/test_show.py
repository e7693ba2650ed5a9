import re

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.protocol import Cell
from tests.support.cli import cli
from tests.support.reports import add_baselines, printed, words
from tests.support.stores import StoreBuilder, question, transcript

LONG_LINE = "total = " + " + ".join(map(str, range(40)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "runs"
    log = transcript(
        Cell(LONG_LINE, "\n".join(f"row {n}" for n in range(500)), "ok", 1.0),
        Cell("1 / 0", "ZeroDivisionError", "raised", 0.5),
        prompt="Find the Fermi energy. " * 9,
    )
    with StoreBuilder(folder) as builder:
        add_baselines(builder, [question()])
        builder.attempt(builder.solver(), question(), "too_long", reason="it did not fit")
        for seed in (0, 1):
            solver = builder.solver(mode="sandbox")
            builder.attempt(solver, question(seed=seed), 0.5, log=log, costs=[0.25])
    return folder


def test_a_transcript_reads_in_order_and_ends_with_the_result(store):
    screen = cli("show", "A1_n0", cwd=store.parent).stdout
    assert re.findall("── (.*?) ─", screen) == [
        "Prompt",
        *("Turn 1: reply", "Turn 1: code", "Output (1.0 s)"),
        *("Turn 2: reply", "Turn 2: code", "Output (0.5 s, raised an error)"),
        *("Turn 3: reply", "Result"),
    ]
    assert "Answer 1.1 eV Truth 1 eV Score 0.500" in " ".join(screen.split())
    assert "attempt 1 of 5" in screen and "$0.25" in screen


def test_a_terminal_wraps_prose_at_words_and_leaves_code_as_written(store):
    screen = printed("show", "A1", "--out", store, FORCE_COLOR="1", TERM="xterm")
    lines = re.sub(r"\x1b\[[\d;]*m", "", screen).splitlines()
    assert LONG_LINE in lines
    assert max(len(line) for line in lines if "Fermi" in line) <= 80


def test_long_output_is_shortened_unless_all_is_asked_for(store):
    short = printed("show", "A1", "--out", store)
    assert "row 499" in short and "row 250" not in short and "--full" in short
    assert "row 250" in printed("show", "A1", "--out", store, "--full")


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (["--mode", "text"], "Status too_long: it did not fit Answer none Truth 1 eV Score none"),
        (["--model", "baseline/guess"], "A1_n0: baseline/guess"),
        (["--model", "classic"], "A1_n0: baseline/classic"),
        (["--seed", "1"], "sandbox suite paper, seed 1"),
        (["--attempt", "3"], "A1_n0: openai/m, text"),
    ],
)
def test_flags_choose_the_attempt(store, flags, shown):
    assert shown in words("show", "A1", "--out", store, *flags)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["A1_n5"], "nearest ids are A1_n0"),
        (["A1", "--model", "openai/other"], r"There are: .*openai/m"),
        (["A1", "--attempt", "6"], "at most 5"),
        (["A1", "--seed", "7"], "seed 0, 1"),
    ],
)
def test_a_miss_says_what_there_is(store, arguments, message):
    with pytest.raises(UsageError, match=message):
        printed("show", *arguments, "--out", store)
