"""What one or more stores hold, joined up, with nothing in it twice."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.scoring.truth import Answer, Scoring, Truth
from scipro_agent.suites.question import Label, null_to_nan
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection
from scipro_agent.transcript import SCORED, Mode, Status

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write", "reasoning")


@dataclass(frozen=True, eq=False)
class StoredSolver:
    key: str
    name: str
    mode: Mode
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Run:
    store: Path
    started: str
    version: str
    details: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Place:
    """Where a problem stands in a suite, and its truth there."""

    problem: str
    label: Label
    truth: Truth
    superseded: bool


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


class Attempt(NamedTuple):
    solver: StoredSolver
    problem: str
    repeat: int
    run: Run
    status: Status
    reason: str
    answer_json: str | None
    turns: int
    cells: int
    seconds: float
    finished: str

    @property
    def key(self) -> AttemptKey:
        return AttemptKey(self.solver.key, self.problem, self.repeat)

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


@dataclass
class Records:
    """The selected part of the stores."""

    places: list[Place] = field(default_factory=list)
    """Built-in suites first. One problem may stand in several places."""
    solvers: dict[str, StoredSolver] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    spend: dict[AttemptKey, Spend] = field(default_factory=dict)
    """Of every request, including those of attempts that were killed or done again."""
    duplicates: int = 0
    """Attempts left out because another store holds one with the same key."""
    unselected: list[Label] = field(default_factory=list)

    def homes(self) -> dict[str, Place]:
        """One place for each problem, for listings that show each attempt once."""
        return {place.problem: place for place in reversed(self.places)}


def read_records(stores: Sequence[Path], selection: Selection) -> Records:
    with ExitStack() as stack:
        opened = [stack.enter_context(StoreReader(path)) for path in stores]
        readers = list({reader.path.resolve(): reader for reader in opened}.values())
        for reader in readers:
            reader.query("BEGIN")  # One view of the store, even while a run is writing to it.
        readers.sort(key=lambda reader: reader.query("SELECT max(started) FROM runs")[0][0] or "")
        records = Records()
        _read_places(readers, selection, records)
        for reader in readers:
            for key, name, mode, settings in reader.query("SELECT * FROM solvers ORDER BY rowid"):
                records.solvers.setdefault(key, StoredSolver(key, name, mode, json.loads(settings)))
        _read_attempts(readers, records)
        _read_spend(readers, records)
    return records


def _read_places(oldest_first: list[StoreReader], selection: Selection, records: Records) -> None:
    stored: dict[tuple[str, str], tuple[str, str]] = {}
    current: dict[str, str] = {}
    sql = "SELECT place, problem, label, truth, superseded FROM questions ORDER BY rowid"
    for reader in oldest_first:
        for place, problem, label, truth, superseded in reader.query(sql):
            stored[place, problem] = label, truth
            if not superseded:
                current[place] = problem
    places = []
    for (place, problem), (label_json, truth) in stored.items():
        if selection.matches(label := codec.decode_label(label_json)):
            superseded = current.get(place) != problem
            places.append(Place(problem, label, codec.decode_truth(truth), superseded))
        else:
            records.unselected.append(label)
    standing = {place.problem for place in places if not place.superseded}
    places = [place for place in places if not (place.superseded and place.problem in standing)]
    records.places = sorted(places, key=lambda place: place.label.suite not in BUILT_IN_SUITES)


def _read_attempts(readers: list[StoreReader], records: Records) -> None:
    problems = {place.problem for place in records.places}
    kept: dict[tuple[str, str, int], Attempt] = {}
    sql = (
        "SELECT solver, problem, repeat, run, status, reason, answer, turns, cells, seconds, "
        "finished FROM attempts"
    )
    for reader in readers:
        runs = {
            number: Run(reader.path, started, version, json.loads(details))
            for number, started, version, details in reader.query("SELECT * FROM runs")
        }
        for solver, problem, repeat, run, *rest in reader.query(sql):
            if problem not in problems:
                continue
            attempt = Attempt(records.solvers[solver], problem, repeat, runs[run], *rest)
            if rival := kept.get((solver, problem, repeat)):
                records.duplicates += 1
                # Never by score, which would turn two stores into a best of two.
                attempt = min(rival, attempt, key=lambda a: (not a.scored, a.finished, a.run.store))
            kept[solver, problem, repeat] = attempt
    records.attempts = list(kept.values())


# Beside min(id), SQLite takes `finished` and `seconds` from that same row. The three tell a copy
# of a store, whose requests were paid for once, from a second run, whose requests were paid again.
_SPEND = """
SELECT solver, problem, repeat, min(id), finished, seconds,
    count(*), count(*) - count(input), count(*) - count(cost),
    ifnull(sum(input), 0), ifnull(sum(output), 0), ifnull(sum(cache_read), 0),
    ifnull(sum(cache_write), 0), ifnull(sum(reasoning), 0), total(cost)
FROM requests GROUP BY solver, problem, repeat, run
"""


def _read_spend(readers: list[StoreReader], records: Records) -> None:
    problems = {place.problem for place in records.places}
    bills: dict[tuple[Any, ...], Spend] = {}
    for reader in readers:
        for row in reader.query(_SPEND):
            if row[1] in problems:
                bill = Spend._make(row[6:])
                if copy := bills.get(row[:6]):
                    bill = max(copy, bill, key=lambda spend: (spend.requests, -spend.unpriced))
                bills[row[:6]] = bill
    for origin, bill in bills.items():
        key = AttemptKey._make(origin[:3])
        earlier = records.spend.get(key)
        records.spend[key] = Spend.total([earlier, bill]) if earlier else bill
