"""`store forget`, `reread` and `verify`."""

import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace

import pytest

import scipro_agent
from scipro_agent import UsageError
from tests.support.loopback import Loopback, Step
from tests.support.reports import as_json, printed, words
from tests.support.runs import edges, only_row, rows, run_model


def edit(out, sql, *parameters):
    with closing(sqlite3.connect(out / "store.sqlite")) as db, db:
        db.create_function(
            "swap",
            3,
            lambda b, old, new: zlib.compress(
                zlib.decompress(b).replace(old.encode(), new.encode())
            ),
        )
        assert db.execute(sql, parameters).rowcount


@pytest.fixture
def store(tmp_path):
    with Loopback(["Answer: 1.5", "No idea."]) as server:
        run_model(server, tmp_path, edges(2), concurrency=1, price=(0, 1e4))
    scipro_agent.run(lambda *_: 2.5, edges(2), out=tmp_path, baselines=False, quiet=True)
    return tmp_path


def test_forgotten_attempts_run_again_and_their_spend_stays(store):
    flags = ["store", "forget", store, "--model", "compatible/*", "--why", "no_answer"]
    assert "Nothing was changed" in printed(*flags)
    assert len(rows(store)) == 4
    printed(*flags, "--yes")
    assert (len(rows(store)), as_json(store)["spend"]["cost"]) == (3, 1)
    with Loopback("Answer: 3") as server:
        assert run_model(server, store, edges(2), price=(0, 1e4)).cost == 1.5
    assert server.count == 1
    assert "discarded the first result of 1 attempt" in words("report", store)


def test_reread_shows_its_changes_before_it_makes_them(store):
    assert "0 would change" in printed("store", "reread", store)
    edit(store, "UPDATE attempts SET status = 'no_answer', answer = NULL WHERE answer = '1.5'")
    assert "the store has no answer, and the reply gives 1.5 eV" in printed(
        "store", "reread", store
    )
    assert 1.5 not in [row["answer"] for row in rows(store)]
    printed("store", "reread", store, "--yes")
    assert 1.5 in [row["answer"] for row in rows(store)]


def test_an_honest_store_passes_and_the_limits_are_stated(store):
    shown = words("store", "verify", store)
    assert "2 questions drawn again; 4 answers read again" in shown
    assert "a reply rewritten together with its answer" in shown


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("UPDATE attempts SET answer = '7' WHERE answer = '1.5'", "the reply gives 1.5"),
        ("UPDATE attempts SET answer = '7' WHERE answer = '2.5'", "the reply gives 2.5"),
        ("UPDATE attempts SET status = 'error' WHERE status = 'no_answer'", "the store has error"),
        ("DELETE FROM steps", "no reply that states one"),
        ("UPDATE questions SET truth = json_set(truth, '$.\"\".value', 1.5)", "truth or γ"),
        ("UPDATE questions SET truth = json_set(truth, '$.\"\".gamma', 9.0)", "truth or γ"),
        ("UPDATE questions SET label = json_set(label, '$.seed', 77)", "not those of its seed"),
        ("UPDATE questions SET label = json_set(label, '$.tier', 3)", "filed under"),
        ("UPDATE problems SET body = json_set(body, '$.statement', 'Say 1.5.')", "were changed"),
        ("UPDATE texts SET body = swap(body, ',1', ',2')", "were changed"),
        ("UPDATE solvers SET name = 'openai/best' WHERE mode = 'text'", "not those of its key"),
    ],
)
def test_an_edit_is_found(store, sql, message):
    edit(store, sql)
    assert message in words("store", "verify", store, status=1)


def test_a_strangers_simulator_is_never_run(tmp_path):
    (trap := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (question,) = edges()
    theirs = replace(question, label=replace(question.label, suite=str(trap)))
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path, [theirs])
    assert "Not checked: 1 questions of a folder or simulator" in words("store", "verify", tmp_path)
    for form in ("table", "html"):
        printed("report", tmp_path, "--format", form)
    assert not (tmp_path / "ran").exists()


def test_a_file_of_a_strangers_store_cannot_be_a_path(store):
    names = json.dumps({"../escaped": "0"})
    edit(store, "UPDATE problems SET body = json_set(body, '$.contents', json(?))", names)
    with pytest.raises(UsageError, match="path for a name"):
        printed("store", "verify", store)


def test_replay_finds_an_edited_output_and_forgives_chance(tmp_path, sandboxes):
    chance = Step(code="__import__('random').random()")
    with Loopback([Step(code="6 * 7"), "Answer: 42", chance, "Answer: 1"]) as server:
        run_model(server, tmp_path, edges(2), mode="sandbox", concurrency=1)
    shown = words("store", "verify", tmp_path, "--replay")
    assert "1 attempts replayed" in shown and "1 attempts whose cells depend on chance" in shown
    edit(tmp_path, """UPDATE steps SET body = swap(body, '"output":"42"', '"output":"43"')""")
    assert "cell 1 gives another result" in words("store", "verify", tmp_path, "--replay", status=1)


def test_a_secret_seed_is_checked_once_it_is_given(tmp_path, monkeypatch):
    questions = scipro_agent.load_questions(questions="A1", noise=0, resolution=20, seed="secret")
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path, questions)
    seed = printed("store", "seed", tmp_path).strip()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    assert "Not checked: 1 questions of a secret seed" in words("store", "verify", tmp_path)
    assert "1 questions drawn again" in words("store", "verify", tmp_path, "--seed", seed)
    assert only_row(tmp_path)["seed"] == "secret"
