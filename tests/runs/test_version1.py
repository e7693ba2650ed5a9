"""A store of format 1, which every later release must open whole. Never write it again.

It holds a scripted server's attempts, with every status, a plot and a batch.
"""

import json
import shutil
from pathlib import Path

import pytest

import scipro_agent
from scipro_agent.runs.store.reader import StoreReader
from tests.support.loopback import Loopback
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
