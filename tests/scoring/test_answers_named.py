"""Answers of named quantities: in a reply, as a returned value, and in answer.json."""

import json
from math import nan

import numpy as np
import pandas as pd
import pytest

from scipro_agent.scoring.answers import (
    MAX_ANSWER_BYTES,
    MAX_PARTS,
    NoAnswer,
    read_file,
    read_reply,
    read_value,
)
from scipro_agent.scoring.truth import UNNAMED, Quantity

SITES = Quantity("sites", "parts", "Å", None, ("x", "y"))
GAP = Quantity("gap_size", "number", "eV", 1)
HOPS = Quantity("t", "list", "eV", 2)
BOTH = (SITES, GAP)
ANSWER = {"sites": [[1.0, -2.0], [0.5, 4.0]], "gap_size": 0.03}
TEXT = json.dumps(ANSWER)


@pytest.mark.parametrize(
    "reply",
    [
        f"Answer: {TEXT}",
        TEXT,
        f"**Final answer:**\n```json\n{json.dumps(ANSWER, indent=2)}\n```\nThe fit [1] is good.",
        f"## Answer\n`{TEXT}`",
        f'First I had {{"gap_size": 9}}.\nAnswer: {{"gap_size": 1}}\nNo.\nAnswer: {TEXT}',
        f'<think>Answer: {{"gap_size": 1}}</think>{TEXT}',
        f"Answer: {TEXT}\nThat is, {TEXT}, also in answer.json.",
        f"Answer: {TEXT}\n\nNotes on this answer:\nthe fit converged.",
        f'{{"answer": {TEXT}}}',
        f"Answer: {ANSWER}",
        f"\\boxed{{{TEXT}}}",
        r'Answer: $\boxed{\{\text{"sites"}: [[1,\,-2], [0.5, 4]], "gap\_size": 0.03\}}$',
        "Answer: {sites: [(1., −2), (.5, +4),], # two\n Gap_Size: np.float64(3e-2),}",
        'Answer: {"sites": [{"y": -2, "x": 1, "z": 7}, {"x": 0.5, "y": 4}], "gap_size": "30 meV"}',
        'Answer: {"sites": {"x": [1, 0.5], "y": [-2, 4]}, "gap_size": [0.03], "note": "it\'s so"}',
    ],
)
def test_an_object_is_read_however_it_is_dressed(reply):
    assert read_reply(reply, BOTH) == ANSWER


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I wrote it to answer.json.", "no answer stated"),
        ("Answer: see answer.json, which has 412 sites", "no answer stated"),
        (f"<think>{TEXT}", "no answer stated"),
        (f'Answer: {TEXT} or {{"gap_size": 0.04}}', "several candidates"),
        ('Answer: {"sites": [[1, 2], ...]}', "abbreviated"),
        ('Answer: {"sites": [[1, 2], [3', "not valid JSON"),
        ('Answer: {"gap_size": 0.06 / 2}', "not valid JSON"),
        ('Answer: {"sites": [[1, 2, 3]]}', r"sites: no part of the form \[x, y\]"),
        ('Answer: {"gap_size": [0.03, 0.04]}', "gap_size: wrong length"),
        ('Answer: {"gap_size": true}', "no finite number"),
    ],
)
def test_a_reply_without_one_usable_object_says_why(reply, reason):
    with pytest.raises(NoAnswer, match=reason):
        read_reply(reply, BOTH)


def test_the_only_quantity_needs_no_name_after_the_label():
    assert read_reply("Answer:\n```json\n[[1, 2]]\n```", [SITES]) == {"sites": [[1, 2]]}
    assert read_reply("Answer: 30 meV", [GAP]) == {"gap_size": 0.03}
    for reply in "It took 3 fits.", "Answer: in answer.json, from 3.5 s of fitting":
        with pytest.raises(NoAnswer):
            read_reply(reply, [GAP])


def test_an_unnamed_quantity_is_read_as_bare_numbers():
    number, pair = Quantity(UNNAMED, "number", "eV", 1), Quantity(UNNAMED, "set", "eV", 2)
    assert read_reply("Answer: 30 meV", [number]) == 0.03
    for value in 2, np.float32(2), np.array(2), [2], np.array([[2]]), {"answer": 2}:
        assert repr(read_value(value, [number])) == "2.0"
    for value in (1, 2), np.array([[1], [2]]), [[1, 2]], pd.Series([1, 2]):
        assert repr(read_value(value, [pair])) == "[1.0, 2.0]"


@pytest.mark.parametrize(
    "sites",
    [np.array(ANSWER["sites"]), pd.DataFrame({"y": [-2, 4], "x": [1, 0.5]}), ((1, -2), ["0.5", 4])],
)
def test_a_script_may_return_arrays_and_frames(sites):
    assert repr(read_value({"sites": sites, "gap_size": np.float64(0.03)}, BOTH)) == repr(ANSWER)


def test_a_bad_quantity_or_part_costs_only_itself():
    given = {"sites": [[1, 2], [3], "x", [None, 10**400]], "t": [1, 2, 3]}
    expected = {"sites": [[1.0, 2.0], *[[nan, nan]] * 3]}
    assert repr(read_value(given, (SITES, GAP, HOPS))) == repr(expected)


def test_a_value_that_is_no_answer_is_refused():
    loop = []
    loop += [loop, loop]
    for value in None, object(), 1j, loop, {"other": 1}, {1: 2}, b"1", np.zeros((3, 3, 3)):
        for quantities in [SITES], [GAP], [HOPS], BOTH:
            with pytest.raises(NoAnswer):
                read_value(value, quantities)


def test_a_list_is_read_up_to_its_limit():
    assert len(read_value(np.ones((MAX_PARTS, 2)), [SITES])["sites"]) == MAX_PARTS
    for value in np.ones((MAX_PARTS + 1, 2)), range(10**12):
        with pytest.raises(NoAnswer, match="at most 4,000"):
            read_value(value, [SITES])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_in_any_encoding_of_json(encoding):
    assert read_file(TEXT.encode(encoding), BOTH) == ANSWER


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not valid JSON"),
        (b"\xff\x00\xfe", "not valid JSON"),
        (b"[" * 100_000, "nested"),
        (b'["' + b"]" * 20_000 + b'",' + b"[" * 20_000, "nested"),
        (b'{"gap_size": ' + b"9" * 100_000 + b"}", "no finite number"),
        (TEXT.encode().ljust(MAX_ANSWER_BYTES + 1), "larger than 1,000,000 bytes"),
    ],
    ids=["empty", "binary", "deep", "deep behind a string", "long number", "large"],
)
def test_a_malformed_file_is_no_answer(content, reason):
    with pytest.raises(NoAnswer, match=f"answer.json.*{reason}"):
        read_file(content, BOTH)
