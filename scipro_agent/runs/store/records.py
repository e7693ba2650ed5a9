"""What one or more stores hold, joined up: nothing is counted twice, and nothing is dropped."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from scipro_agent.errors import UsageError
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.secret_seeds import stand_in
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.scoring.truth import Answer, Scoring, Truth
from scipro_agent.suites.question import Label, null_to_nan
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection, is_secret
from scipro_agent.transcript import SCORED, Cause, Mode, Status

SECRET = "secret"
TOKEN_KINDS = ("input", "output", "cache_read", "cache_write", "reasoning")


class NamedStore(NamedTuple):
    """A store whose solvers stand apart from those of every other, under this name."""

    name: str
    path: Path


@dataclass(frozen=True, eq=False)
class StoredSolver:
    key: str
    name: str
    mode: Mode
    settings: Mapping[str, Any]
    store_name: str = ""
    servers: tuple[str, ...] = ()
    """Its base URLs. Several only where a user vouched that they run one model."""

    @property
    def unisolated(self) -> bool:
        return self.settings.get("isolated") is False and not self.name.startswith("baseline/")


@dataclass(frozen=True, eq=False)
class StoredRun:
    store: Path
    started: str
    version: str
    details: Mapping[str, Any]

    @property
    def store_folder(self) -> str:
        return self.store.resolve().parent.name


@dataclass(frozen=True, eq=False)
class StoredQuestion:
    """Where a problem stands in a suite, and its truth there."""

    problem: str
    label: Label
    truth: Truth
    superseded: bool
    withheld: bool
    """The truth's values are NaN, since a solver that could read them has yet to answer."""
    suite: str
    """As a report prints it: a folder's path runs from the store's."""

    @property
    def seed(self) -> int | str | None:
        """As a report prints it."""
        return SECRET if is_secret(self.label.seed) else self.label.seed


class Spend(NamedTuple):
    """Sums over requests. They are lower bounds where some are `unmetered` or `unpriced`."""

    requests: int = 0
    unmetered: int = 0
    unpriced: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    cost: float = 0.0

    @classmethod
    def total(cls, parts: Iterable["Spend"]) -> "Spend":
        return cls(*map(sum, zip(*parts, strict=True)))

    def known(self) -> dict[str, float | None]:
        """Tokens and cost by name, with None for a sum that lacks any of its terms."""
        tokens = {f"{kind}_tokens": getattr(self, kind) for kind in TOKEN_KINDS}
        cost = None if self.unpriced else self.cost
        return (dict.fromkeys(tokens) if self.unmetered else tokens) | {"cost": cost}


_FREE = Spend()
_NOT_METERED = Spend(unmetered=1, unpriced=1)


class StoredAttempt(NamedTuple):
    solver: StoredSolver
    key: AttemptKey
    """In its own store."""
    problem: str
    repeat: int
    """Among all the stores."""
    run: StoredRun
    spend: Spend
    """Of every request, including those of tries that were killed or done again."""
    redone: bool
    status: Status
    reason: str
    answer_json: str | None
    turns: int
    cells: int
    seconds: float
    finished: str
    cause: Cause
    revision: int
    slips: int
    resumed: bool
    cells_raised: int
    cells_timed_out: int
    server: str
    isolation: str
    speed: float | None

    @property
    def scored(self) -> bool:
        return self.status in SCORED

    @property
    def answer(self) -> Answer | None:
        return None if self.answer_json is None else null_to_nan(json.loads(self.answer_json))

    def score(self, truth: Truth, scoring: Scoring) -> float | None:
        if self.status == "answered" and (answer := self.answer) is not None:
            return truth.score(answer, scoring)
        return 0.0 if self.scored else None


class Unfinished(NamedTuple):
    """What was paid towards an attempt that has not ended."""

    solver: StoredSolver
    problem: str
    spend: Spend


@dataclass
class Records:
    """The selected part of the stores."""

    questions: list[StoredQuestion] = field(default_factory=list)
    """Built-in suites first. One problem may stand in several."""
    unselected: list[StoredQuestion] = field(default_factory=list)
    solvers: list[StoredSolver] = field(default_factory=list)
    attempts: list[StoredAttempt] = field(default_factory=list)
    unfinished: list[Unfinished] = field(default_factory=list)
    duplicates: int = 0
    """Attempts left out as copies, or as unscored where another store has a score."""
    further_repeats: int = 0
    """Attempts that share a key with a different one in another store."""
    truths_replaced: int = 0
    commitment: str = ""
    """A hash of the seeds. Only records that were made fit to publish have one."""

    @property
    def spend(self) -> Spend:
        return Spend.total([each.spend for each in self.attempts] + [u[2] for u in self.unfinished])

    def by_problem(self) -> dict[str, StoredQuestion]:
        """One question for each problem, for listings that show each attempt once."""
        return {question.problem: question for question in reversed(self.questions)}


def read_records(
    stores: Sequence[Path | NamedStore], selection: Selection, truth_from: str | None = None
) -> Records:
    """`truth_from` is the name or the path of the store whose truths hold where they differ."""
    with ExitStack() as stack:
        opened: dict[tuple[str, Path], tuple[str, StoreReader]] = {}
        for name, path in (s if isinstance(s, NamedStore) else NamedStore("", s) for s in stores):
            reader = stack.enter_context(StoreReader(path))
            reader.query("BEGIN")  # One view of the store, even while a run is writing to it.
            opened[name, reader.path.resolve()] = name, reader
        latest_run = "SELECT ifnull(max(started), '') FROM runs"
        readers = sorted(opened.values(), key=lambda each: each[1].query(latest_run))
        records = Records()
        selection = replace(selection, seeds=tuple(map(stand_in, selection.seeds)))
        _read_questions(readers, selection, truth_from, records)
        _read_attempts(readers, records)
    return records


_Readers = list[tuple[str, StoreReader]]
"""Each store with its name, the one of the latest run last."""


def _read_questions(
    readers: _Readers, selection: Selection, truth_from: str | None, records: Records
) -> None:
    trusted = _store_called(truth_from, readers) if truth_from else None
    versions: dict[tuple[str, str], list[tuple[StoreReader, str, str, bool]]] = defaultdict(list)
    current: dict[str, str] = {}
    sql = "SELECT place, problem, label, truth, superseded, withheld FROM questions ORDER BY rowid"
    for _, reader in readers:
        for place, problem, label, truth, superseded, withheld in reader.query(sql):
            versions[place, problem].append((reader, label, truth, bool(withheld)))
            if not superseded:
                current[place] = problem
    disputed = []
    for (place, problem), found in versions.items():
        reader, label_json, truth, withheld = max(found, key=lambda v: (not v[3], v[0] is trusted))
        label, superseded = codec.decode_label(label_json), current.get(place) != problem
        suite = _shown_suite(label.suite, reader.path)
        question = StoredQuestion(
            problem, label, codec.decode_truth(truth), superseded, withheld, suite
        )
        is_selected = selection.matches(label)
        (records.questions if is_selected else records.unselected).append(question)
        others = [codec.decode_truth(v[2]) for v in found if v[2] != truth and not v[3]]
        if is_selected and not all(map(question.truth.agrees_with, others)):
            records.truths_replaced += 1
            disputed += [] if reader is trusted else [label.id]
    if disputed:
        ids = list(dict.fromkeys(disputed))
        raise UsageError(
            f"The stores disagree on the truth or γ of {', '.join(ids[:8])}"
            f"{f' and {len(ids) - 8:,} more' * (len(ids) > 8)}. Say whose holds with "
            "--truth-from DIR, or report them apart. `scipro-agent store verify` checks each."
        )
    standing = {question.problem for question in records.questions if not question.superseded}
    kept = [q for q in records.questions if not (q.superseded and q.problem in standing)]
    records.questions = sorted(kept, key=lambda q: q.label.suite not in BUILT_IN_SUITES)


def _store_called(wanted: str, readers: _Readers) -> StoreReader:
    path = Path(wanted).expanduser().resolve()
    for name, reader in readers:
        if name == wanted or path in (reader.path.resolve(), reader.path.resolve().parent):
            return reader
    raise UsageError(f"--truth-from takes one of the stores of this report, not {wanted!r}.")


def _shown_suite(suite: str, store: Path) -> str:
    """A path that names no home: from the store's folder if it is near, and else its last part."""
    if suite in BUILT_IN_SUITES:
        return suite
    path, folder = Path(suite), store.resolve().parent
    for steps, above in enumerate([folder, *folder.parents][:3]):
        if path.is_relative_to(above) and len(above.parts) > 2:
            return "../" * steps + "./" * (not steps) + path.relative_to(above).as_posix()
    return f"…/{path.name}"


def without_home(text: str) -> str:
    home = str(Path.home())
    return text.replace(home + "/", "~/") if len(home) > 1 else text


def _read_solvers(readers: _Readers) -> list[dict[str, StoredSolver]]:
    """Each store's solvers by key. Stores share one unless their names or servers differ."""
    rows = [
        [(*row[:3], json.loads(row[3])) for row in reader.query("SELECT * FROM solvers")]
        for _, reader in readers
    ]
    groups: dict[tuple[str, str, str | None], list[set[str]]] = defaultdict(list)
    found = []
    for (store_name, reader), solvers in zip(readers, rows, strict=True):
        models = {(name, settings.get("label")) for _, name, _, settings in solvers}
        found.append({model: reader.servers(*model) for model in models})
        for model, servers in found[-1].items():
            known = groups[store_name, *model]
            joined = servers.union(*(group for group in known if group & servers))
            known[:] = [*(group for group in known if not group & servers), joined]
    shared: dict[object, StoredSolver] = {}
    by_key: list[dict[str, StoredSolver]] = []
    for (store_name, _), solvers, servers_of in zip(readers, rows, found, strict=True):
        by_key.append({})
        for key, name, mode, settings in solvers:
            own = servers_of[model := (name, settings.get("label"))]
            group = next((g for g in groups[store_name, *model] if g & own), set())
            apart = "" if name.startswith("baseline/") else store_name
            urls = tuple(sorted(group - {""}))
            solver = StoredSolver(key, without_home(name), mode, settings, apart, urls)
            by_key[-1][key] = shared.setdefault((key, apart, urls), solver)
    return by_key


_ATTEMPTS = """
SELECT solver, problem, repeat, run, status, reason, answer, turns, cells, seconds, finished, cause,
    revision, slips, resumed, cells_raised, cells_timed_out, server, isolation, speed
FROM attempts
"""
# Beside min(id), SQLite takes `finished` and `seconds` from that same row. The three tell a copy
# of a store, whose requests were paid for once, from a second run, whose requests were paid again.
_BILLS = """
SELECT solver, problem, repeat, min(id), finished, seconds,
    count(*), count(*) - count(input), count(*) - count(cost),
    ifnull(sum(input), 0), ifnull(sum(output), 0), ifnull(sum(cache_read), 0),
    ifnull(sum(cache_write), 0), ifnull(sum(reasoning), 0), total(cost)
FROM requests GROUP BY solver, problem, repeat, run
"""

_Slot = tuple[StoredSolver, str, int]
_Bills = dict[_Slot, dict[tuple[Any, ...], tuple[Spend, Path]]]


def _read_attempts(readers: _Readers, records: Records) -> None:
    withheld = {problem: question.withheld for problem, question in records.by_problem().items()}
    slots: dict[_Slot, list[StoredAttempt]] = defaultdict(list)
    bills: _Bills = defaultdict(dict)
    by_key = _read_solvers(readers)
    for (_, reader), solvers in zip(readers, by_key, strict=True):
        runs = {
            number: StoredRun(reader.path, started, version, json.loads(details))
            for number, started, version, details in reader.query("SELECT * FROM runs")
        }
        forgotten = set(reader.query("SELECT solver, problem, repeat FROM forgotten"))
        for row in reader.query(_ATTEMPTS):
            key = AttemptKey._make(row[:3])
            # Without its truth, an answer has no score yet.
            if key.problem in withheld and not (withheld[key.problem] and row[4] in SCORED):
                solver, run, redone = solvers[key.solver], runs[row[3]], key in forgotten
                attempt = StoredAttempt._make((solver, key, *key[1:], run, _FREE, redone, *row[4:]))
                slots[solver, key.problem, key.repeat].append(attempt)
        for row in reader.query(_BILLS):
            if row[1] in withheld:
                paid, bill = bills[solvers[row[0]], row[1], row[2]], Spend._make(row[6:])
                copy = paid.get(row[3:6])
                if not copy or (bill.requests, -bill.unpriced) > (copy[0][0], -copy[0].unpriced):
                    paid[row[3:6]] = bill, reader.path
    records.solvers = list(dict.fromkeys(s for solvers in by_key for s in solvers.values()))
    _join(slots, bills, records)


def _join(slots: dict[_Slot, list[StoredAttempt]], bills: _Bills, records: Records) -> None:
    taken = set(slots)
    for slot, rivals in slots.items():
        solver, problem, repeat = slot
        kept = _distinct(rivals) if len(rivals) > 1 else rivals
        records.duplicates += len(rivals) - len(kept)
        records.further_repeats += len(kept) - 1
        paid = bills.pop(slot, {}).values()
        for index, attempt in enumerate(kept):
            others = [other.run.store for other in kept if other is not attempt]
            own = [b for b, at in paid if at == attempt.run.store or not (index or at in others)]
            while index and (solver, problem, repeat) in taken:
                repeat += 1
            taken.add((solver, problem, repeat))
            if solver.name.startswith("mcp/"):
                own = [_NOT_METERED]
            if own or index:
                spend = own[0] if len(own) == 1 else Spend.total(own)
                attempt = attempt._replace(repeat=repeat, spend=spend)
            records.attempts.append(attempt)
    records.unfinished = [
        Unfinished(solver, problem, Spend.total(bill for bill, _ in paid.values()))
        for (solver, problem, _), paid in bills.items()
    ]


def _distinct(rivals: list[StoredAttempt]) -> list[StoredAttempt]:
    """Of one key's attempts in several stores, each scored one that is no copy, or else the last.

    Never chosen by score, which would turn two stores into a best of two.
    """
    rivals = sorted(rivals, key=lambda attempt: (attempt.finished, attempt.run.store))
    is_program = rivals[0].solver.name.startswith(("baseline/", "script/", "function/"))
    found: dict[object, StoredAttempt] = {}
    for attempt in filter(lambda attempt: attempt.scored, rivals):
        # A program that gave the same answer again has shown nothing new.
        when = None if is_program else (attempt.finished, attempt.seconds)
        found.setdefault((attempt.answer_json, when), attempt)
    return list(found.values()) or rivals[-1:]
