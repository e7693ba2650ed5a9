"""Writing a store. One process at a time may, and each write is on the disk when it returns."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from scipro_agent.errors import UsageError
from scipro_agent.providers.prices import GivenPrice, Price
from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.keys import AttemptKey, solver_key
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.codec import now
from scipro_agent.runs.store.migration import migrate
from scipro_agent.runs.store.reader import FILE_NAME, OF_ATTEMPT, StoreReader
from scipro_agent.runs.store.schema import FORMAT_VERSION, SCHEMA
from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.transcript import CellStep, Outcome, PromptStep, Step, Transcript, VoidStep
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
        db = self._open()
        try:
            if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise self._damaged(verdict.splitlines()[-1])
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = FULL")
            if db.execute("PRAGMA user_version").fetchone()[0] < FORMAT_VERSION:
                migrate(db)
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

    def add_question(self, question: Question, *, withhold: bool = False) -> bool:
        """Keep the question with its latest truth. True if it takes another problem's place."""
        place, key = _place(question.label), question.problem.key
        others = "place = ? AND problem != ? AND NOT superseded"
        told = "SELECT 1 FROM questions WHERE place = ? AND problem = ? AND NOT withheld"
        with self.transaction():
            self._add_problem(question.problem)
            replaces = bool(self.query(f"SELECT 1 FROM questions WHERE {others}", place, key))
            self.query(f"UPDATE questions SET superseded = 1 WHERE {others}", place, key)
            # Attempts may already be scored against it.
            withhold = withhold and not self.query(told, place, key)
            truth = codec.encode_truth(question.truth, withheld=withhold)
            row = (place, key, codec.encode_label(question.label), truth, 0, withhold)
            self._insert("questions", *row, on_conflict="REPLACE")
        return replaces

    def reveal(self, problem: str, label: Label, truth: Truth) -> None:
        """Write a truth that was withheld."""
        sql = "UPDATE questions SET truth = ?, withheld = 0 WHERE place = ? AND problem = ?"
        self.query(sql, codec.encode_truth(truth), _place(label), problem)

    def _add_problem(self, problem: Problem) -> None:
        if self.query("SELECT 1 FROM problems WHERE key = ?", problem.key):
            return
        verbatim = (problem.verbatim_prompt or "").encode(errors="surrogatepass")
        body = {
            name: getattr(problem, name) for name in ("id", "type", "statement", "asks_for")
        } | {
            "contents": {name: self._add_content(data) for name, data in problem.contents.items()},
            "quantities": [asdict(quantity) for quantity in problem.quantities],
            "verbatim_prompt": problem.verbatim_prompt and self._add_content(verbatim),
        }
        self._insert("problems", problem.key, codec.to_json(body))

    def _add_content(self, content: bytes) -> str:
        digest = codec.digest(content)
        if not self.query("SELECT 1 FROM texts WHERE digest = ?", digest):
            self._insert("texts", digest, codec.compress(content))
        return digest

    def add_step(self, key: AttemptKey, run: int, step: Step) -> None:
        if isinstance(step, CellStep) and step.cell.images:
            from scipro_agent.runs.store.thumbnails import thumbnail

            step = replace(step, thumbnails=tuple(map(thumbnail, step.cell.images)))
        row = (None, *key, run, *codec.encode_step(step))
        with self._lock:
            # A prompt costs nothing to lose, and reaches the disk with the write that follows it.
            if lazy := isinstance(step, PromptStep) and not self._db.in_transaction:
                self.query("PRAGMA synchronous = NORMAL")
            try:
                self._insert("steps", *row)
            finally:
                if lazy:
                    self.query("PRAGMA synchronous = FULL")

    def add_attempt(
        self, key: AttemptKey, run: int, outcome: Outcome, transcript: Transcript, server: str = ""
    ) -> None:
        """Say how an attempt ended. Its steps are in the store already."""
        columns = key._asdict() | codec.attempt_columns(outcome, transcript)
        columns |= {"run": run, "server": server, "finished": now()}
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT OR REPLACE INTO attempts ({', '.join(columns)}) VALUES ({marks})"
        self.query(sql, *columns.values())

    def remove_attempt(self, key: AttemptKey) -> None:
        """Its steps and its requests stay."""
        self.query(f"DELETE FROM attempts WHERE {OF_ATTEMPT}", *key)

    def forget(self, key: AttemptKey) -> None:
        """Remove an attempt so that it starts afresh, and keep a note of that."""
        with self.transaction():
            sql = f"SELECT run, status FROM attempts WHERE {OF_ATTEMPT}"
            for run, status in self.query(sql, *key):
                self.add_step(key, run, VoidStep("it was forgotten"))
                self._insert("forgotten", *key, status, now())
                self.remove_attempt(key)

    def amend_attempt(self, key: AttemptKey, outcome: Outcome) -> None:
        """Replace what was read from an attempt's reply."""
        read = codec.attempt_columns(outcome, Transcript())
        names = ("status", "cause", "reason", "answer")
        sql = f"UPDATE attempts SET ({', '.join(names)}) = (?, ?, ?, ?) WHERE {OF_ATTEMPT}"
        self.query(sql, *map(read.get, names), *key)

    def open_request(self, key: AttemptKey, run: int, server: str, batch: str | None = None) -> int:
        """Note a request before it is sent, so that a kill leaves it on the bill as unknown."""
        with self.transaction():
            self._insert("requests", None, *key, run, *[None] * 7, batch, now(), False, server)
            return int(self._one("SELECT last_insert_rowid()"))

    def close_request(
        self, request: int, usage: Usage | None, price: Price | None, seconds: float | None
    ) -> float | None:
        """Say what an open request used. Returns its cost, if that is known."""
        sql = """
            UPDATE requests SET (input, output, cache_read, cache_write, reasoning, cost,
                price_given, seconds, finished) = (?, ?, ?, ?, ?, ?, ?, ?, ?)
            WHERE id = ?
        """
        with self.transaction():
            batched = self._one("SELECT batch IS NOT NULL FROM requests WHERE id = ?", request)
            cost = price.cost(usage, batch=bool(batched)) if price and usage else None
            tokens = astuple(usage) if usage else (None,) * 5
            self.query(sql, *tokens, cost, isinstance(price, GivenPrice), seconds, now(), request)
        return cost

    def cancel_request(self, request: int) -> None:
        """Remove an open request that the server refused, and so did not bill."""
        self.query("DELETE FROM requests WHERE id = ?", request)

    def reprice(self, solver: str, price: Price) -> None:
        """Price the requests that had no price. A --price also corrects an earlier --price."""
        given = isinstance(price, GivenPrice)
        sql = """
            SELECT id, cost, batch IS NOT NULL, input, output, cache_read, cache_write, reasoning
            FROM requests
            WHERE solver = ? AND input IS NOT NULL AND (cost IS NULL OR (price_given AND ?))
        """
        update = "UPDATE requests SET cost = ?, price_given = ? WHERE id = ?"
        with self.transaction():
            for request, before, batched, *tokens in self.query(sql, solver, given):
                if (cost := price.cost(Usage(*tokens), batch=bool(batched))) != before:
                    self.query(update, cost, given, request)

    def close(self) -> None:
        # Back to a single file, which can be copied, or read from a read-only folder. A reader
        # that is still open prevents it, and that does no harm.
        with self._lock, suppress(sqlite3.Error):
            self._db.execute("PRAGMA busy_timeout = 200")
            self._db.execute("PRAGMA journal_mode = DELETE")
        super().close()
        self._claim.release()


def _place(label: Label) -> str:
    return codec.to_json([label.suite, label.seed, label.resolution, label.intensity, label.id])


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
