"""Doing jobs on threads, until none is left or the ledger says to stop."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from scipro_agent.errors import InfrastructureError
from scipro_agent.runs.executor import Executor
from scipro_agent.runs.ledger import AttemptMeter, Ledger
from scipro_agent.runs.plan import Job

GRACE_SECONDS = 5.0


class Runner:
    def __init__(self, executor: Executor, ledger: Ledger) -> None:
        self._executor, self._ledger = executor, ledger
        self._meters: set[AttemptMeter] = set()
        self._idle: list[threading.Event] = []
        self._lanes: tuple[deque[Job], deque[Job]] = (deque(), deque())
        self._threads = [0, 0]

    def start(self, jobs: Sequence[Job]) -> None:
        """Baselines have a lane of their own, so that they use the cores while models think."""
        on_host = deque(job for job in jobs if job.config.solver.mode == "baseline")
        others = deque(job for job in jobs if job.config.solver.mode != "baseline")
        self._lanes = (others, on_host)
        self._widen()

    def _widen(self) -> None:
        """A thread for each place in the executor, which gains places as workers join."""
        for number, width in enumerate((self._executor.slots, self._executor.cores)):
            lane = self._lanes[number]
            for _ in range(min(max(width, 1) - self._threads[number], len(lane))):
                self._threads[number] += 1
                self._idle.append(idle := threading.Event())
                # Daemons, so that a request that hangs cannot hold the process after Ctrl-C.
                threading.Thread(target=self._work, args=(lane, idle), daemon=True).start()

    def wait(self, seconds: float = float("inf")) -> None:
        # Events, since a KeyboardInterrupt inside Thread.join() marks the thread as ended.
        deadline = time.monotonic() + seconds
        for idle in self._idle:
            while not idle.wait(0.2) and time.monotonic() < deadline:
                self._widen()

    @property
    def in_flight(self) -> list[AttemptMeter]:
        return [meter for meter in self._meters.copy() if meter.in_flight]

    def abandon(self) -> None:
        """End all code now, and give replies that are on their way a moment to arrive."""
        with suppress(KeyboardInterrupt):
            started = time.monotonic()
            self._executor.close()
            self.wait(GRACE_SECONDS - (time.monotonic() - started))
        for meter in self.in_flight:
            with suppress(InfrastructureError):
                meter.record(None, None)

    def _work(self, lane: deque[Job], idle: threading.Event) -> None:
        try:
            while job := _next(lane):
                if not self._ledger.reason_to_leave(job):
                    self._do(job)
        except Exception as fault:
            self._ledger.halt(str(fault) or type(fault).__name__)
        finally:
            idle.set()

    def _do(self, job: Job) -> None:
        problem = self._ledger.store.problem(job.key.problem)
        self._meters.add(meter := AttemptMeter(self._ledger, job))
        try:
            outcome = self._executor.attempt(job.config.solver, problem, meter)
        finally:
            self._meters.discard(meter)
        # An attempt that the run cut short before anything came of it is left, and has not failed.
        came_to_nothing = outcome and outcome.status == "error" and not outcome.transcript.replies
        if not (came_to_nothing and self._ledger.refusal(job)):
            self._ledger.add_outcome(job, outcome)


def _next(lane: deque[Job]) -> Job | None:
    try:
        return lane.popleft()
    except IndexError:
        return None
