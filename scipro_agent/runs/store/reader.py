"""Opening a store without changing it. This works while a run is writing."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.schema import APPLICATION_ID, FORMAT_VERSION
from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import SCORED, Transcript

FILE_NAME = "store.sqlite"
OF_ATTEMPT = "solver = ? AND problem = ? AND repeat = ?"


class StoreFault(InfrastructureError):
    """The store cannot be read or written just now. What it holds is safe."""


class StoreReader:
    """Safe to share by threads."""

    def __init__(self, folder: Path) -> None:
        self.path = folder if folder.is_file() else folder / FILE_NAME
        self._lock = threading.RLock()
        with self._explained():
            self._db = self._connect()

    def _connect(self) -> sqlite3.Connection:
        if not holds_store(self.path):
            raise UsageError(
                f"There is no store at {self.path}. `scipro-agent run --out DIR` makes one."
            )
        # Not `mode=ro`, which cannot undo a write that a kill cut short.
        db = sqlite3.connect(self.path, check_same_thread=False, isolation_level=None, timeout=30)
        try:
            self._check_format(db)
        except BaseException:
            db.close()
            raise
        return db

    def _check_format(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise UsageError(f"{self.path} is not a scipro-agent store. Name another folder.")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{self.path} has format {version}, from a newer version of scipro-agent; this "
                f"one reads format {FORMAT_VERSION}. Upgrade scipro-agent. The store is unchanged."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Tell a damaged file from a passing fault, such as a full disk."""
        try:
            yield
        except (sqlite3.Error, zlib.error, json.JSONDecodeError) as error:
            passing = ("FULL", "IOERR", "BUSY", "LOCKED", "CANTOPEN", "READONLY", "PERM", "NOMEM")
            name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if name.startswith(passing) or isinstance(error, sqlite3.ProgrammingError):
                raise StoreFault(
                    f"Cannot use {self.path}: {error}. Every finished attempt is still there. "
                    "Check the disk's free space and permissions, then run the command again."
                ) from error
            raise self._damaged(str(error)) from error

    def _damaged(self, cause: str) -> UsageError:
        return UsageError(
            f"{self.path} is damaged ({cause}) and was left untouched. Restore a copy, try "
            "sqlite3's `.recover` on one, or name another folder."
        )

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(sql, parameters).fetchall()

    def scored(self, solver: str) -> set[AttemptKey]:
        """The attempts of this solver that need not be done again."""
        sql = "SELECT solver, problem, repeat FROM attempts WHERE solver = ? AND status IN (?, ?)"
        return {AttemptKey(*row) for row in self.query(sql, solver, *SCORED)}

    def failures(self) -> dict[AttemptKey, int]:
        """The unscored attempts, each with its place in the order in which they last failed."""
        sql = "SELECT solver, problem, repeat, rowid FROM attempts WHERE status NOT IN (?, ?)"
        return {AttemptKey(*key): place for *key, place in self.query(sql, *SCORED)}

    def problem(self, key: str) -> Problem:
        with self._explained():
            fields = json.loads(self._one("SELECT body FROM problems WHERE key = ?", key))
            verbatim = fields["verbatim_prompt"]
            fields["verbatim_prompt"] = verbatim and self._text(verbatim)
            fields["datasets"] = {name: self._text(d) for name, d in fields["datasets"].items()}
        fields["examples"] = {name: codec.null_to_nan(a) for name, a in fields["examples"].items()}
        return Problem.lettered(**fields)

    def truth(self, problem: str) -> Truth:
        latest = "SELECT truth FROM questions WHERE problem = ? ORDER BY rowid DESC LIMIT 1"
        return codec.decode_truth(self._one(latest, problem))

    def costs(self, solver: str) -> list[tuple[str, int, float | None]]:
        """The problem, the repeat and the cost of each of this solver's requests."""
        return self.query("SELECT problem, repeat, cost FROM requests WHERE solver = ?", solver)

    def transcript(self, key: AttemptKey) -> Transcript:
        with self._explained():
            body = self._one(f"SELECT body FROM transcripts WHERE {OF_ATTEMPT}", *key)
            return codec.decode_transcript(body)

    def _text(self, digest: str) -> str:
        return codec.decompress(self._one("SELECT body FROM texts WHERE digest = ?", digest))

    def _one(self, sql: str, *parameters: object) -> Any:
        if not (rows := self.query(sql, *parameters)):
            raise self._damaged("a row is missing")
        return rows[0][0]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def holds_store(path: Path) -> bool:
    """Whether this folder, or this file, is there to be opened as a store."""
    return path.is_file() or (path / FILE_NAME).is_file()
