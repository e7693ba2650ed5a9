from dataclasses import replace

import numpy as np

from scipro_agent.datafiles.table import Table
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.prompts import sandbox_prompt, text_prompt
from scipro_agent.suites.question import Label
from scipro_agent.suites.statement import pose

AXIS = np.array([1.0, 2.5])
MAP = Table("Field (T)", "Angle, deg", AXIS, AXIS, np.array([[5.0, 6], [7, 8]]))
CURVE = Table("Shift (1/cm)", "Counts", AXIS, None, np.array([3.0, 4]))
KIND = QuestionType("", "node angle", "deg", "per_row", 1, 1, subject="They are torque maps.")
LABEL = Label("suite", "torque", "", seed=987654)
PROBLEM = pose(KIND, LABEL, [(MAP, [1.25, np.nan])], (MAP, [1.4321, 1.8765])).problem


def test_the_statement():
    assert PROBLEM.statement == (
        'You are given Dataset A and Dataset B. They are torque maps. In each dataset, "Field (T)" '
        'ascends from the first row to the last, and "Angle, deg" from the first column to the '
        "last.\n\n"
        "These examples give the node angle, in deg:\nDataset A: [1.25, nan]\n\n"
        "State the node angle of Dataset B, in deg, as a list of 2 numbers, one for each row of "
        "data, from the first row to the last."
    )


def test_the_modes_share_the_statement_and_differ_in_how_the_data_arrive():
    text, sandbox = text_prompt(PROBLEM), sandbox_prompt(PROBLEM)
    for prompt in text, sandbox:
        assert prompt.words.startswith(PROBLEM.statement)
        assert prompt.words.splitlines()[-1].startswith("Answer: [")
    table = "Field (T) / Angle, deg\t1\t2.5\n1\t5\t6\n2.5\t7\t8"
    assert text.tables == f"\n\nDataset A\n{table}\n\nDataset B\n{table}"
    assert not sandbox.tables
    assert "`run_python`" in sandbox.words
    assert all(f" {name}" in sandbox.words for name in PROBLEM.files())
    assert sandbox_prompt(PROBLEM, inline_tables=True).tables == text.tables


def test_a_curve_without_examples_is_described_as_such():
    problem = pose(replace(KIND, form="number"), LABEL, [], (CURVE, 2.0)).problem
    words = sandbox_prompt(problem).words
    assert '"Counts" against "Shift (1/cm)"' in words
    assert "two columns" in words
    assert not any(word in words for word in ("corner", "examples", "nergy", "omentum"))


def test_neither_the_truth_nor_the_seed_is_in_the_problem():
    assert not any(secret in repr(PROBLEM) for secret in ("4321", "8765"))


def test_the_key_covers_the_id_the_words_and_the_data():
    changes = {
        "id": "b",
        "statement": "s",
        "verbatim_prompt": "v",
    }
    keys = {replace(PROBLEM, **{field: value}).key for field, value in changes.items()}
    for name in "examples.json", "B.csv":
        keys.add(replace(PROBLEM, contents=PROBLEM.files() | {name: b"{}"}).key)
    assert len(keys | {PROBLEM.key}) == 6
    assert replace(PROBLEM).key == PROBLEM.key
