"""From format 1 of the store to format 2. No other module knows format 1."""

import json
import math
import re
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from scipro_agent.providers.faults import find_slip, server_cap
from scipro_agent.providers.prices import GivenPrice
from scipro_agent.providers.protocol import Model, Usage
from scipro_agent.runs.keys import solver_key
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.schema import SCHEMA
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import UNNAMED, Quantity
from scipro_agent.suites.question import EXAMPLES_FILE, problem_key
from scipro_agent.transcript import (
    Cause,
    CellStep,
    NoticeStep,
    Outcome,
    PromptStep,
    ReplyStep,
    Status,
    Step,
    SubmissionStep,
    Transcript,
)

Json = dict[str, Any]

_REBUILT = ("problems", "questions", "solvers", "attempts", "transcripts", "requests", "batches")
_TOLD_PACKAGES = ("numpy", "scipy", "pandas", "matplotlib")
_ASKS_FOR = re.compile(r"^State the (.+?) of Dataset \w+", re.MULTILINE)
# Format 1 gave the cause of an end only in words.
_CAUSES: dict[str, Cause] = {
    "it reached the turn limit": "turn_limit",
    "it reached the time limit": "time_limit",
    "it reached the token limit": "token_limit",
    "it filled its context": "context_full",
    "it refused": "refusal",
    "stopped: ": "stopped",
}


def migrate(db: sqlite3.Connection) -> None:
    """In one transaction, so that a kill leaves the store as it was."""
    renames = "".join(f"ALTER TABLE {table} RENAME TO old_{table};" for table in _REBUILT)
    drops = "DROP INDEX questions_by_problem; DROP INDEX requests_by_attempt;"
    with db:
        db.executescript(f"BEGIN IMMEDIATE; {drops} {renames} {SCHEMA}")
        migration = _Migration(db)
        migration.copy_questions()
        migration.copy_attempts()
        migration.copy_requests()
        migration.copy_batches()
        for table in _REBUILT:
            db.execute(f"DROP TABLE old_{table}")


class _Migration:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._runs = {run: json.loads(d) for run, d in db.execute("SELECT id, details FROM runs")}
        self._solvers = {
            key: (name, mode, json.loads(settings))
            for key, name, mode, settings in db.execute("SELECT * FROM old_solvers ORDER BY rowid")
        }
        self._settings = self._new_settings()
        self._problems = {
            key: self._copy_problem(key, json.loads(body))
            for key, body in db.execute("SELECT key, body FROM old_problems").fetchall()
        }
        for key in self._solvers:
            self._solver(key, run=None)

    def _insert(self, table: str, *row: object) -> None:
        self._db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def _new_settings(self) -> dict[str, Json]:
        """Keys lose their indirect pins, and a function's its source. Of two that would then be
        one, the later gets the new key and the earlier keeps its own, so that none is lost."""
        settings, taken = {}, set()
        for key, (name, mode, old) in reversed(self._solvers.items()):
            new = {} if name.startswith("function/") else dict(old)
            if pins := old.get("packages"):
                new["packages"] = {p: pins[p] for p in _TOLD_PACKAGES if p in pins}
            settings[key] = old if solver_key(name, mode, new) in taken else new
            taken.add(solver_key(name, mode, settings[key]))
        return settings

    def _solver(self, old_key: str, run: int | None) -> str:
        """The new key of a solver as it ran in this run: without isolation, it is another."""
        name, mode, _ = self._solvers[old_key]
        settings = self._settings[old_key]
        if run is not None and self._isolation(old_key, run) == "local":
            settings = settings | {"isolated": False}
        row = (key := solver_key(name, mode, settings), name, mode, codec.to_json(settings))
        self._db.execute("INSERT OR IGNORE INTO solvers VALUES (?, ?, ?, ?)", row)
        return key

    def _isolation(self, solver: str, run: int) -> str:
        if self._solvers[solver][1] != "sandbox":
            return "none"
        # A cluster's workers may have had several back ends.
        backends: list[str] = self._runs[run].get("sandbox", "docker").split(", ")
        return "local" if "local" in backends else backends[0]

    def _server(self, solver: str, run: int) -> str:
        return str(self._runs[run].get("base_urls", {}).get(self._solvers[solver][0], ""))

    def _copy_problem(self, key: str, old: Json) -> str:
        examples = json.dumps(old["examples"]).encode()
        text = (codec.digest(examples), codec.compress(examples))
        self._db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", text)
        asked = Quantity(UNNAMED, old["form"], old["unit"], old["length"])
        tables = {f"{name}.csv": digest for name, digest in old["datasets"].items()}
        body = {name: old[name] for name in ("id", "type", "statement", "verbatim_prompt")} | {
            "contents": tables | {EXAMPLES_FILE: text[0]},
            "quantities": [asdict(asked)],
            "asks_for": ["", *_ASKS_FOR.findall(old["statement"])][-1],
        }
        self._insert("problems", new_key := problem_key(key, [asked]), codec.to_json(body))
        return new_key

    def copy_questions(self) -> None:
        rows = self._db.execute("SELECT * FROM old_questions ORDER BY rowid").fetchall()
        for place, problem, label, truth, superseded in rows:
            true = json.loads(truth)
            true["value"] = true.pop("answer")
            new = codec.to_json({UNNAMED: true})
            self._insert("questions", place, self._problems[problem], label, new, superseded, 0)

    def copy_attempts(self) -> None:
        sql = """
            SELECT solver, problem, repeat, run, status, reason, answer, seconds, finished, body
            FROM old_attempts JOIN old_transcripts USING (solver, problem, repeat)
            ORDER BY old_attempts.rowid
        """
        for solver, problem, repeat, run, status, reason, *rest in self._db.execute(sql):
            answer, seconds, finished, body = rest
            key = {"solver": self._solver(solver, run), "problem": self._problems[problem]}
            transcript = Transcript(_steps(json.loads(zlib.decompress(body))))
            for step in transcript.steps:
                self._insert("steps", None, *key.values(), repeat, run, *codec.encode_step(step))
            outcome = self._outcome(solver, run, status, reason, transcript)
            columns = codec.attempt_columns(outcome, transcript) | key
            columns |= {"repeat": repeat, "run": run, "answer": answer, "seconds": seconds}
            columns |= {"finished": finished, "server": self._server(solver, run)}
            names = ", ".join(columns), ", ".join(f":{name}" for name in columns)
            self._db.execute("INSERT INTO attempts ({}) VALUES ({})".format(*names), columns)

    def _outcome(
        self, solver: str, run: int, status: Status, reason: str, transcript: Transcript
    ) -> Outcome:
        by_status: dict[Status, Cause] = {
            "answered": "answered",
            "no_answer": "unreadable" if transcript.replies else "raised",
            "too_long": "too_long",
            "error": "server_fault" if self._server(solver, run) else "machine_fault",
        }
        named = (cause for words, cause in _CAUSES.items() if reason.startswith(words))
        cause = next(named, by_status[status])
        if status == "no_answer" and (fault := self._fault(solver, run, cause, transcript)):
            status, cause, reason = "error", "server_fault", f"{reason}: {fault}"
        return Outcome(status, cause, reason=reason, isolation=self._isolation(solver, run))

    def _fault(self, solver: str, run: int, cause: Cause, transcript: Transcript) -> str | None:
        """Why a 0 was not the model's, if it was not."""
        if not transcript.replies:
            return None
        name, mode, settings = self._solvers[solver]
        last = transcript.replies[-1]
        if cause == "time_limit":
            in_cells = sum(cell.seconds for cell in transcript.cells)
            waited = in_cells < 0.99 * settings["time_limit"]
            return "the wait for replies was counted against it" if waited else None
        if cause == "token_limit":
            server, cap = self._server(solver, run) or None, settings.get("max_tokens")
            return server_cap(Model(name, server, None, cap, settings.get("extra", {})), last)
        if last.stop == "finished" and not last.calls:
            slip = find_slip(last.text, last.reasoning, has_tool=mode == "sandbox")
            return "the last reply was blank, or its call was not parsed" if slip else None
        return None

    def copy_requests(self) -> None:
        prices = {GivenPrice(*run["price"]) for run in self._runs.values() if "price" in run}
        for row in self._db.execute("SELECT * FROM old_requests"):
            number, solver, problem, repeat, run, *tokens, cost, seconds, batch, finished = row
            given = cost is not None and any(
                math.isclose(price.cost(Usage(*tokens), batch=bool(batch)), cost)
                for price in prices
            )
            key = (self._solver(solver, run), self._problems[problem], repeat)
            bill = (*tokens, cost, seconds, batch, finished, given, self._server(solver, run))
            self._insert("requests", number, *key, run, *bill)

    def copy_batches(self) -> None:
        for tag, solver, items, *rest in self._db.execute("SELECT * FROM old_batches"):
            # The provider knows each request by its old key.
            named = [
                [f"{solver}-{problem}-{repeat}", self._problems[problem], repeat]
                for problem, repeat in json.loads(items)
            ]
            self._insert("batches", tag, self._solver(solver, None), codec.to_json(named), *rest)


def _steps(old: Json) -> Iterator[Step]:
    yield PromptStep(old["prompt"], old["had_tables"], old["tool_description"], revision=1)
    for turn in old["turns"]:
        if turn["reply"]:
            yield ReplyStep(codec.decode_reply(turn["reply"]), turn["seconds"])
        elif not turn["cells"]:
            yield SubmissionStep("", turn["seconds"])
        for cell in map(codec.decode_cell, turn["cells"]):
            yield CellStep(_with_fields(cell), is_script=not turn["reply"])
        if turn["notice"]:
            yield NoticeStep(turn["notice"])


_NOTES = re.compile(
    r"(?:\n?^\[(?:No output\.|\d+ plots? drawn.*|Interrupted at .*|Before this cell ran.*)\])+\Z",
    re.MULTILINE,
)
_DIED_BEFORE = re.compile(r"^\[Before this cell ran.*(\n\[\d+ plots? drawn.*)?\Z", re.MULTILINE)
_TRACEBACK = re.compile(r'^(Traceback \(most recent call last\):|  File "<cell ).*', re.M | re.S)


def _with_fields(cell: Cell) -> Cell:
    """With what format 1 said only in the words of a cell's output."""
    notes = found[0] if (found := _NOTES.search(cell.output)) else ""
    failure = cell.outcome != "ok" and _TRACEBACK.search(cell.output.removesuffix(notes))
    outcome, died_before = cell.outcome, bool(_DIED_BEFORE.search(cell.output))
    return replace(
        cell,
        outcome=("raised" if failure else "ok") if died_before else outcome,
        timed_out=outcome == "interrupted",
        restarted_before=died_before,
        traceback=failure[0] if failure else "",
        notes=notes,
    )
