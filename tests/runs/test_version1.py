"""A store of format 1, which every later release must open whole. Never write it again.

It holds a scripted server's attempts, with every status, a plot and a batch.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import scipro_agent
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.runs.store.writer import Store
from tests.support.loopback import Loopback
from tests.support.reports import printed
from tests.support.runs import rows, run_model

FIXTURE = Path(__file__).parent / "version1"


@pytest.fixture
def store(tmp_path):
    shutil.copy(FIXTURE / "store.sqlite", tmp_path)
    return tmp_path


def test_its_rows_are_as_they_were(store):
    expected = map(json.loads, (FIXTURE / "rows.jsonl").read_text().splitlines())
    for row, old in zip(rows(store), expected, strict=True):
        assert row["score"] == pytest.approx(old.pop("score"))
        # Keys may be rewritten, and with them the list of packages.
        del old["problem"]
        settings = json.loads(row["settings"]) | {"packages": None}
        assert settings == json.loads(old.pop("settings")) | {"packages": None}
        assert {name: row[name] for name in old} == old


def test_its_transcripts_are_whole(store):
    with StoreReader(store) as reader:
        keys = reader.query("SELECT solver, problem, repeat FROM attempts")
        transcripts = [reader.transcript(key) for key in keys]
    cells = [cell for transcript in transcripts for cell in transcript.cells]
    replies = [reply for transcript in transcripts for reply in transcript.replies]
    assert [cell.output for cell in cells] == ["42\n[1 plot drawn.]"] * 2
    assert all(cell.images[0].startswith(b"\x89PNG") for cell in cells)
    assert "Let me look." in {reply.reasoning for reply in replies}


def test_what_it_holds_is_not_paid_for_again(store):
    questions = scipro_agent.load_questions(questions="A1,B1,D2", noise=0, resolution=10)
    with Loopback("Answer: 1") as server:
        ended = run_model(server, store, questions, prefix="anthropic", price=(1, 10))
    assert (server.count, ended.scored) == (1, 3)


def version(store):
    with closing(sqlite3.connect(store / "store.sqlite")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_a_report_leaves_it_as_it_is_and_a_run_brings_it_forward(store):
    before = rows(store)
    assert "42" in printed("show", "B1_n0", "--out", store, "--mode", "sandbox")
    printed("report", store, "--format", "html")
    printed("store", "verify", store)
    assert (store / "store.sqlite").read_bytes() == (FIXTURE / "store.sqlite").read_bytes()
    Store(store).close()
    assert (version(store), rows(store)) == (2, before)


def test_a_kill_in_mid_migration_loses_nothing(store):
    before = rows(store)
    code = """if True:
        import os, pathlib, sys
        from scipro_agent.runs.store import migration, writer
        (steps,) = (c for c in vars(migration).values() if hasattr(c, "copy_requests"))
        steps.copy_requests = lambda self: os.kill(os.getpid(), 9)
        writer.Store(pathlib.Path(sys.argv[1]))
    """
    assert subprocess.run([sys.executable, "-c", code, store]).returncode == -9
    assert (version(store), rows(store)) == (1, before)
    Store(store).close()
    assert (version(store), rows(store)) == (2, before)


@pytest.mark.parametrize(
    ("mode", "reason", "last_reply", "status"),
    [
        ("sandbox", "it reached the time limit of 3600 s", {}, "error"),
        ("sandbox", "the reply is empty", {"text": ""}, "error"),
        ("text", "it reached the token limit", {"stop": "token_limit"}, "error"),
        ("text", "the reply states no number", {"text": "No idea."}, "no_answer"),
    ],
)
def test_an_old_0_that_was_a_fault_keeps_its_transcript_and_is_done_again(
    store, sandboxes, mode, reason, last_reply, status
):
    chosen = """
        SELECT solver, problem, repeat, body FROM attempts
        JOIN transcripts USING (solver, problem, repeat) JOIN solvers ON key = solver
        WHERE mode = ? AND status = 'answered' AND name LIKE 'anthropic%'
    """
    of_key = "WHERE solver = ? AND problem = ? AND repeat = ?"
    with closing(sqlite3.connect(store / "store.sqlite")) as db, db:
        *key, body = db.execute(chosen, [mode]).fetchone()
        old = json.loads(zlib.decompress(body))
        old["turns"][-1]["reply"] |= last_reply
        db.execute(
            f"UPDATE transcripts SET body = ? {of_key}",
            [zlib.compress(json.dumps(old).encode()), *key],
        )
        db.execute(
            f"UPDATE attempts SET (status, answer, reason) = ('no_answer', NULL, ?) {of_key}",
            [reason, *key],
        )
    (row,) = (row for row in rows(store) if row["reason"].startswith(reason))
    assert (row["status"], row["turns"], row["revision"]) == (status, len(old["turns"]), 1)

    asked = scipro_agent.load_questions(questions=row["question"], noise=0, resolution=10)
    with Loopback("Answer: 1") as server:
        assert run_model(server, store, asked, prefix="anthropic", mode=mode).complete
    assert server.count == (status == "error")
