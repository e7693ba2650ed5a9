import sqlite3
from contextlib import closing

import pytest

from scipro_agent import UsageError
from scipro_agent.runs.store.reader import FILE_NAME, StoreReader
from scipro_agent.runs.store.writer import Store
from tests.support.loopback import KEYS, Failure, Loopback
from tests.support.runs import edges, rows, run_model


def fill(folder):
    with Store(folder) as store:
        for question in edges(12):
            store.add_question(question)
    return folder / FILE_NAME


def execute(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.execute(sql)


def zero_a_page(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + bytes(4096) + content[8192:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (zero_a_page, "damaged"),
        (lambda path: path.write_bytes(b""), "not a scipro-agent store"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "not a scipro-agent store"),
        (lambda path: execute(path, "PRAGMA user_version = 3"), "newer version"),
    ],
)
def test_a_store_that_cannot_be_trusted_is_refused_and_left_untouched(tmp_path, spoil, message):
    spoil(path := fill(tmp_path))
    before = path.read_bytes()
    with pytest.raises(UsageError, match=message):
        Store(tmp_path)
    assert path.read_bytes() == before


def test_a_second_writer_is_refused_but_a_reader_is_not(tmp_path):
    with Store(tmp_path) as store:
        store.add_question(edges()[0])
        with pytest.raises(UsageError, match="Another run"):
            Store(tmp_path)
        with StoreReader(tmp_path) as reader:
            assert reader.problem(edges()[0].problem.key) == edges()[0].problem
    Store(tmp_path).close()


def test_each_dataset_is_kept_once_and_no_key_at_all(tmp_path):
    key = KEYS["OPENAI_API_KEY"]
    with Loopback([f"Your key is {key}. Answer: 1", Failure(400, f"Bad: {key}")]) as server:
        run_model(server, tmp_path, prefix="openai", repeats=2)
    assert len(rows(tmp_path)) == 2
    with StoreReader(tmp_path) as store:
        assert len(store.query("SELECT * FROM texts")) == 5
        keys = store.query("SELECT solver, problem, repeat FROM attempts")
        assert key not in repr([store.transcript(attempt) for attempt in keys])
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.iterdir())
