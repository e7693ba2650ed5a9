"""Replies that run on, or that make no sense."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scipro_agent.scoring import prose
from scipro_agent.scoring.answers import NoAnswer, read_answer

DERIVATION = "Row 12 peaks at 7.2 with 950 counts. " * 1000
PIECES = [
    *["Answer:", "\\boxed{", "\\frac{", "<think>", "</think>", "```", "**", "np.array(", "nan"],
    *["1", "7.3", "e999", "1e-999", "9" * 400, "²", "½", "٣", "0", "...", "\x00", "\ud800"],
    *["meV", "Å⁻¹", "%", "or", "wait", "Dataset A", *"[](){}|,;:=±-−/×^$\\ \n"],
]


@pytest.mark.parametrize(
    "reply",
    [
        f"{DERIVATION}\nAnswer: 7.315",
        f"Answer: 7.315\n\n{DERIVATION}",
        f"{DERIVATION} So \\boxed{{7.315}}.",
        f"{DERIVATION}\n\n7.315",
    ],
    ids=["last", "first", "boxed", "unmarked"],
)
def test_a_long_derivation_does_not_hide_the_answer(reply):
    assert read_answer(reply, "number", 1, "eV") == 7.315


def test_a_long_list_arrives_whole():
    values = [index / 7 for index in range(1000)]
    reply = f"Answer: [{', '.join(f'np.float64({value})' for value in values)}]"
    assert read_answer(reply, "per_row", len(values), "eV") == values


@pytest.mark.parametrize("start", ["", "Answer: "])
def test_only_so_much_of_a_huge_reply_is_parsed(start, monkeypatch):
    parsed = []
    monkeypatch.setattr(prose, "single_mentions", lambda text: parsed.append(len(text)) or [])
    with pytest.raises(NoAnswer):
        read_answer(start + "1, " * 14_000, "number", 1, "eV")
    assert sum(parsed) < 21_000


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.sampled_from([1, 2]))
def test_any_text_gives_numbers_of_the_right_length_or_no_answer(reply, length):
    with contextlib.suppress(NoAnswer):
        values = read_answer(reply, "set", length, "eV", test="D")
        assert [type(value) for value in values] == [float] * length
