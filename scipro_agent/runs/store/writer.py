"""Writing a store. One process at a time may, and each write is on the disk when it returns."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from scipro_agent.errors import UsageError
from scipro_agent.providers.prices import Price
from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.keys import AttemptKey, solver_key
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.reader import FILE_NAME, StoreReader
from scipro_agent.runs.store.schema import SCHEMA
from scipro_agent.suites.question import Problem, Question, nan_to_null
from scipro_agent.transcript import Outcome
from scipro_agent.version import VERSION


class Store(StoreReader):
    def __init__(self, folder: Path) -> None:
        self._claim = _claim(folder)
        try:
            super().__init__(folder)
        except BaseException:
            self._claim.release()
            raise

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            _create(self.path)
        db = super()._connect()
        try:
            if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise self._damaged(verdict.splitlines()[-1])
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = FULL")
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the writes inside, or none. Transactions nest."""
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def _insert(self, table: str, *row: object, on_conflict: str = "ABORT") -> None:
        marks = ", ".join("?" * len(row))
        self.query(f"INSERT OR {on_conflict} INTO {table} VALUES ({marks})", *row)

    def add_run(self, details: Mapping[str, Any]) -> int:
        with self.transaction():
            self._insert("runs", None, now(), VERSION, codec.to_json(details))
            return int(self._one("SELECT last_insert_rowid()"))

    def amend_run(self, run: int, details: Mapping[str, Any]) -> None:
        with self.transaction():
            self.query("UPDATE runs SET details = ? WHERE id = ?", codec.to_json(details), run)

    def add_solver(self, name: str, mode: str, settings: Mapping[str, Any]) -> str:
        key = solver_key(name, mode, settings)
        row = (key, codec.storable(name), mode, codec.to_json(settings))
        self._insert("solvers", *row, on_conflict="IGNORE")
        return key

    def add_question(self, question: Question) -> bool:
        """Keep the question with its latest truth. True if it takes another problem's place."""
        label, key = question.label, question.problem.key
        place = codec.to_json(
            [label.suite, label.seed, label.resolution, label.intensity, label.id]
        )
        others = "place = ? AND problem != ? AND NOT superseded"
        with self.transaction():
            self._add_problem(question.problem)
            replaces = bool(self.query(f"SELECT 1 FROM questions WHERE {others}", place, key))
            self.query(f"UPDATE questions SET superseded = 1 WHERE {others}", place, key)
            row = (place, key, codec.encode_label(label), codec.encode_truth(question.truth), 0)
            self._insert("questions", *row, on_conflict="REPLACE")
        return replaces

    def _add_problem(self, problem: Problem) -> None:
        if self.query("SELECT 1 FROM problems WHERE key = ?", problem.key):
            return
        body = {name: getattr(problem, name) for name in ("id", "type", "statement")} | {
            **{name: getattr(problem.quantity, name) for name in ("form", "length", "unit")},
            "datasets": {name: self._add_text(text) for name, text in problem.datasets.items()},
            "examples": {name: nan_to_null(answer) for name, answer in problem.examples.items()},
            "verbatim_prompt": problem.verbatim_prompt and self._add_text(problem.verbatim_prompt),
        }
        self._insert("problems", problem.key, codec.to_json(body))

    def _add_text(self, text: str) -> str:
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
        if not self.query("SELECT 1 FROM texts WHERE digest = ?", digest):
            self._insert("texts", digest, codec.compress(text))
        return digest

    def add_attempt(self, key: AttemptKey, run: int, outcome: Outcome) -> None:
        transcript = outcome.transcript
        answer = None if outcome.answer is None else codec.to_json(nan_to_null(outcome.answer))
        result = (outcome.status, codec.storable(outcome.reason), answer)
        effort = (len(transcript.replies), len(transcript.cells), transcript.seconds)
        body = codec.encode_transcript(transcript)
        with self.transaction():
            self._insert("attempts", *key, run, *result, *effort, now(), on_conflict="REPLACE")
            self._insert("transcripts", *key, body, on_conflict="REPLACE")

    def add_request(
        self,
        key: AttemptKey,
        run: int,
        usage: Usage | None,
        cost: float | None,
        seconds: float | None,
        batch: str | None = None,
    ) -> None:
        tokens = astuple(usage) if usage else (None,) * 5
        self._insert("requests", None, *key, run, *tokens, cost, seconds, batch, now())

    def fill_in_costs(self, solver: str, price: Price) -> None:
        """Price the requests that were made while no price was known."""
        unpriced = (
            "SELECT id, batch IS NOT NULL, input, output, cache_read, cache_write, reasoning "
            "FROM requests WHERE solver = ? AND cost IS NULL AND input IS NOT NULL"
        )
        with self.transaction():
            for row, batched, *tokens in self.query(unpriced, solver):
                usd = price.cost(Usage(*tokens), batch=bool(batched))
                self.query("UPDATE requests SET cost = ? WHERE id = ?", usd, row)

    def close(self) -> None:
        # Back to a single file, which can be copied, or read from a read-only folder. A reader
        # that is still open prevents it, and that does no harm.
        with self._lock, suppress(sqlite3.Error):
            self._db.execute("PRAGMA busy_timeout = 200")
            self._db.execute("PRAGMA journal_mode = DELETE")
        super().close()
        self._claim.release()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _claim(folder: Path) -> FileLock:
    claim = FileLock(folder / f"{FILE_NAME}.lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        claim.acquire(blocking=False)
    except Timeout:
        raise UsageError(
            f"Another run is writing to {folder}. Wait for it, or give this one its own --out: "
            "`report` reads several stores at once."
        ) from None
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise UsageError(f"Cannot write to {folder}: {cause}. Name another --out.") from None
    return claim


def _create(path: Path) -> None:
    # Under another name first, so that a kill leaves a whole store or none.
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as db:
        db.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {SCHEMA} COMMIT;")
    draft.replace(path)
