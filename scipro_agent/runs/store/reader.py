"""Opening a store without changing it. This works while a run is writing."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.migration import migrate
from scipro_agent.runs.store.schema import APPLICATION_ID, FORMAT_VERSION
from scipro_agent.scoring.truth import Quantity, Truth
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
        self._problems: WeakValueDictionary[str, Problem] = WeakValueDictionary()
        with self._explained():
            self._db = self._connect()

    def _connect(self) -> sqlite3.Connection:
        db = self._open()
        if db.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION:
            return db
        # A database without a name is a temporary file, which SQLite removes by itself.
        copy = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        with closing(db):
            db.backup(copy)
        migrate(copy)
        return copy

    def _open(self) -> sqlite3.Connection:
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

    def under_way(self, solver: str) -> set[AttemptKey]:
        """The attempts that have a paid reply to go on from, and did not then fail to move on."""
        sql = """
            SELECT DISTINCT solver, problem, repeat FROM steps
            LEFT JOIN attempts USING (solver, problem, repeat)
            WHERE solver = ? AND kind = 'reply'
                AND (status IS NULL OR cause = 'stopped' OR steps.run >= attempts.run)
        """
        return {AttemptKey(*row) for row in self.query(sql, solver)}

    def servers(self, name: str, label: str | None) -> set[str]:
        """The base URLs that have answered for a model of this name and label, in any mode."""
        sql = """
            WITH same AS (
                SELECT key FROM solvers WHERE name = ? AND json_extract(settings, '$.label') IS ?
            )
            SELECT server FROM attempts WHERE solver IN same AND (turns OR status IN (?, ?))
            UNION SELECT server FROM requests WHERE solver IN same AND input IS NOT NULL
        """
        return {row[0] for row in self.query(sql, codec.storable(name), label, *SCORED)}

    def any_cell(self, solver: str) -> bool:
        sql = "SELECT 1 FROM steps WHERE solver = ? AND kind = 'cell' LIMIT 1"
        return bool(self.query(sql, solver))

    def problem(self, key: str) -> Problem:
        """Those who hold it at the same time share one copy."""
        with self._lock, self._explained():
            if (problem := self._problems.get(key)) is None:
                problem = self._problems[key] = self._read_problem(key)
        return problem

    def _read_problem(self, key: str) -> Problem:
        fields = json.loads(self._one("SELECT body FROM problems WHERE key = ?", key))
        if verbatim := fields["verbatim_prompt"]:
            fields["verbatim_prompt"] = self._content(verbatim).decode(errors="surrogatepass")
        # A stranger's store must not name a file outside the folder that its problem is put in.
        if any(Path(name).name != name or name in ("", "..") for name in fields["contents"]):
            raise self._damaged("a question's file has a path for a name")
        fields["contents"] = {name: self._content(d) for name, d in fields["contents"].items()}
        fields["quantities"] = tuple(
            Quantity(**asked | {"fields": tuple(asked["fields"])}) for asked in fields["quantities"]
        )
        return Problem(**fields)

    def truth(self, problem: str) -> Truth:
        latest = "SELECT truth FROM questions WHERE problem = ? ORDER BY rowid DESC LIMIT 1"
        return codec.decode_truth(self._one(latest, problem))

    def requests(self, solver: str) -> list[tuple[AttemptKey, Usage | None, float | None]]:
        """The attempt, the usage and the cost of each of this solver's requests."""
        sql = (
            "SELECT problem, repeat, cost, input, output, cache_read, cache_write, reasoning "
            "FROM requests WHERE solver = ?"
        )
        return [
            (
                AttemptKey(solver, problem, repeat),
                None if tokens[0] is None else Usage(*tokens),
                usd,
            )
            for problem, repeat, usd, *tokens in self.query(sql, solver)
        ]

    def transcript(self, key: AttemptKey) -> Transcript:
        """Empty for an attempt that never began."""
        sql = f"""
            SELECT kind, body FROM steps WHERE {OF_ATTEMPT} AND id >= (
                SELECT ifnull(max(id), 0) FROM steps WHERE {OF_ATTEMPT} AND kind = 'prompt'
            ) ORDER BY id
        """
        with self._explained():
            return Transcript(codec.decode_step(*row) for row in self.query(sql, *key, *key))

    def _content(self, digest: str) -> bytes:
        return zlib.decompress(self._one("SELECT body FROM texts WHERE digest = ?", digest))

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
