"""Sharing a machine's memory and cores among the sandboxes of a pool.

A sandbox stands still between cells, so only one with a running cell can grow. Each counts as what
it uses, and one with a running cell as what it may grow to. Where the sum would pass the budget,
new sandboxes wait, then cells wait, and at last the youngest sandbox is evicted.
"""

import contextlib
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.backend import Backend, Say
from scipro_agent.sandboxes.protocol import Limits, SandboxEvicted

BUDGET_VARIABLE = "SCIPRO_SANDBOX_MEMORY_MB"
FRESH_MB = 140
"""The least that a sandbox counts as: what one uses with its packages imported."""
SPARE = math.inf
"""The `since` of a sandbox that nobody has leased yet, which makes it the youngest."""
_SHARE_OF_FREE_MEMORY = 0.9
_RECHECK_SECONDS = 1.0  # Other programs free memory without telling us.


@dataclass(eq=False)
class Allocation:
    """One sandbox, as the scheduler sees it."""

    since: float
    """When its work first asked for a sandbox. The oldest goes first and is never evicted."""
    least_mb: int
    hang_up: Callable[[], None]
    used_mb: int = 0
    ended: Exception | None = None
    """Why it can be used no more."""

    @property
    def counted_mb(self) -> int:
        return max(self.used_mb, self.least_mb)


class CalledOff(Exception):
    """The waiter has ended, or no longer wants what it waited for."""


class Scheduler:
    """Thread-safe. Its lock is reentrant, since the garbage collector may end a sandbox."""

    def __init__(self, backend: Backend, limits: Limits, say: Say) -> None:
        self.changed = threading.Condition()
        self._backend = backend
        self._limits = limits
        self._say = say
        self._said: set[str] = set()
        self._stated_mb = _stated_budget()
        self._cores = max(backend.capacity().cores // limits.cpus, 1)
        self._queued: list[Allocation] = []
        self._live: list[Allocation] = []
        self._on_cores: dict[Allocation, bool] = {}  # Whether each runs a cell, and so may grow.
        self._waiting: list[tuple[int, int]] = []
        self._arrivals = itertools.count()
        self._evicted_mb: dict[float, int] = {}

    def room(self) -> tuple[int, int]:
        """How many fresh sandboxes may live at once, and how many may compute."""
        budget = self._budget()
        growth = self._growth(budget)
        return max((budget - growth) // FRESH_MB, 1), max(min(budget // growth, self._cores), 1)

    def enqueue(self, allocation: Allocation) -> None:
        with self.changed:
            # An evicted sandbox's successor will repeat its cells, and so come to the same size.
            earlier = self._evicted_mb.pop(allocation.since, 0)
            allocation.least_mb = max(allocation.least_mb, earlier)
            self._queued.append(allocation)

    def was_evicted(self, since: float | None) -> bool:
        return since in self._evicted_mb

    def admit(self, allocation: Allocation) -> None:
        """Wait until the memory holds this sandbox, and all older ones have been let in."""
        with self.changed:
            self._wait(lambda: self._may_start(allocation), lambda: bool(allocation.ended))
            self._queued.remove(allocation)
            self._live.append(allocation)
            self.changed.notify_all()

    @contextlib.contextmanager
    def core(
        self,
        allocation: Allocation,
        rank: int,
        *,
        grows: bool = False,
        unless: Callable[[], bool] = lambda: False,
    ) -> Iterator[None]:
        """Hold a core. The lowest rank goes first, and among equals the first to ask."""

        def is_next() -> bool:
            is_first = len(self._on_cores) < self._cores and ticket == min(self._waiting)
            return is_first and (not grows or self._may_grow(allocation))

        with self.changed:
            self._waiting.append(ticket := (rank, next(self._arrivals)))
            try:
                self._wait(is_next, lambda: bool(allocation.ended) or unless())
            finally:
                self._waiting.remove(ticket)
                self.changed.notify_all()
            self._on_cores[allocation] = grows
        try:
            yield
        finally:
            with self.changed:
                del self._on_cores[allocation]
                self.changed.notify_all()

    def core_is_wanted(self, rank: int) -> bool:
        """Whether somebody waits who would go before a new waiter of this rank."""
        with self.changed:
            return any(waiting <= rank for waiting, _ in self._waiting)

    def report(self, allocation: Allocation, used_mb: int) -> None:
        """Record a sandbox's size. A cell may outgrow a small budget, or one that has shrunk."""
        with self.changed:
            allocation.used_mb = used_mb
            budget = self._budget()
            while _total(staying := self._staying()) > budget and len(staying) > 1:
                self._evict(staying[-1])

    def end(self, allocation: Allocation, reason: Exception) -> None:
        """Returns at once. The first reason stands."""
        with self.changed:
            allocation.ended = allocation.ended or reason
            self.changed.notify_all()
        allocation.hang_up()

    def forget(self, allocation: Allocation) -> None:
        """Its sandbox has gone."""
        with self.changed:
            (self._live if allocation in self._live else self._queued).remove(allocation)
            self.changed.notify_all()

    def end_all(self, reason: Exception) -> None:
        """End every sandbox, and wait until all have gone."""
        with self.changed:
            for allocation in (*self._queued, *self._live):
                self.end(allocation, reason)
            self.changed.wait_for(lambda: not self._queued and not self._live)

    def _wait(self, ready: Callable[[], bool], called_off: Callable[[], bool]) -> None:
        while not called_off():
            if ready():
                return
            if not called_off():  # Looking for room may have evicted the waiter itself.
                self.changed.wait(_RECHECK_SECONDS)
        raise CalledOff

    def _may_start(self, allocation: Allocation) -> bool:
        if allocation is not min(self._queued, key=lambda queued: queued.since):
            return False
        budget, staying = self._budget(), self._staying()
        room = budget - self._growth(budget) - allocation.counted_mb
        if not self._live or _total(self._live) <= room:
            return True
        if allocation.since != SPARE and staying and _total(staying) > room:
            if staying[-1].since == SPARE:
                self._evict(staying[-1])
            else:
                self._say_once(
                    "queued",
                    f"The sandboxes' {budget:,} MB of memory hold {len(staying)} at once, fewer "
                    f"than asked for, so the others wait. {BUDGET_VARIABLE} sets that figure.",
                )
        return False

    def _may_grow(self, allocation: Allocation) -> bool:
        budget = self._budget()
        growing = [allocation, *(other for other, grows in self._on_cores.items() if grows)]
        growth = sum(max(self._growth(budget) - each.counted_mb, 0) for each in growing)
        if _total(self._live) + growth <= budget or len(self._live) == 1:
            return True
        if not self._on_cores and len(staying := self._staying()) == len(self._live):
            self._evict(staying[-1])  # Nothing is under way that could make room.
        return False

    def _evict(self, allocation: Allocation) -> None:
        if allocation.since != SPARE:
            self._evicted_mb[allocation.since] = allocation.counted_mb
            self._say_once(
                "evicted",
                "Memory is short, so the youngest attempts are put aside for now.",
            )
        self.end(allocation, SandboxEvicted("The sandbox was ended to leave memory to older ones."))

    def _staying(self) -> list[Allocation]:
        """The live sandboxes that are not on their way out, the oldest first."""
        return sorted((each for each in self._live if not each.ended), key=lambda each: each.since)

    def _budget(self) -> int:
        if self._stated_mb:
            return self._stated_mb
        in_use = sum(allocation.used_mb for allocation in self._live)
        return max(int(self._backend.capacity(in_use).memory_mb * _SHARE_OF_FREE_MEMORY), 2)

    def _growth(self, budget: int) -> int:
        """What is held for a running cell: its limit, unless that would leave room for no other."""
        return max(min(self._limits.memory_mb, budget // 2), 1)

    def _say_once(self, subject: str, text: str) -> None:
        if subject not in self._said:
            self._said.add(subject)
            self._say(text)


def _total(allocations: Iterable[Allocation]) -> int:
    return sum(allocation.counted_mb for allocation in allocations)


def _stated_budget() -> int | None:
    if not (text := os.environ.get(BUDGET_VARIABLE, "").strip()):
        return None
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise UsageError(f"{BUDGET_VARIABLE} must be a whole number of megabytes, such as 8000.")
    return int(text)
