"""A run's progress as plain numbers, and what watches them."""

import time
from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from scipro_agent.runs.budget import Budget
from scipro_agent.runs.plan import Plan
from scipro_agent.transcript import SCORED, Status


@dataclass
class SolverTally:
    """One solver's part in this run."""

    name: str
    mode: str
    total: int
    skipped: int = 0
    statuses: Counter[Status] = field(default_factory=Counter)
    points: float = 0.0
    last_failure: str = ""
    last_traceback: str = ""

    @property
    def ended(self) -> int:
        return self.scored + self.unscored + self.skipped

    @property
    def scored(self) -> int:
        return sum(self.statuses[status] for status in SCORED)

    @property
    def unscored(self) -> int:
        return self.statuses["error"] + self.statuses["too_long"]


class Tally:
    def __init__(self, plan: Plan, budget: Budget) -> None:
        totals = Counter(job.config for job in plan.jobs)
        self.lines = {
            e.key: SolverTally(e.title, e.solver.mode, totals[e]) for e in plan.configs if totals[e]
        }
        self.budget = budget
        self.retries = 0
        self.last_retry = ""
        self.waiting_for = ""
        self.start_clock()

    def start_clock(self) -> None:
        self._started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> int:
        return sum(line.total - line.ended for line in self.lines.values())

    @property
    def seconds_left(self) -> float | None:
        """At the pace so far, of the slowest solver. None until each has ended an attempt."""
        if not all(line.ended for line in self.lines.values()):
            return None
        return self.elapsed * max(line.total / line.ended - 1 for line in self.lines.values())


class Watcher(Protocol):
    def say(self, message: str) -> None: ...

    def follow(self, tally: Tally) -> AbstractContextManager[None]:
        """Show the tally, as it changes, until the context ends."""
        ...
