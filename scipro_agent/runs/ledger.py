"""The one way into the store while a run goes on, and the judge of whether it may go on."""

import threading
from collections import Counter

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.plan import Job, Plan
from scipro_agent.runs.store.writer import Store
from scipro_agent.runs.tally import Tally
from scipro_agent.transcript import SCORED, Outcome

ERRORS_IN_A_ROW = 10
"""After so many, a model's other attempts are left: each could be paid for, and fail alike."""


class Stopped(InfrastructureError):
    """The attempt was cut short by the run, not by anything that it did."""


class Ledger:
    """Safe to share by threads."""

    def __init__(self, store: Store, run: int, plan: Plan, tally: Tally) -> None:
        self.store, self.tally, self.budget = store, tally, tally.budget
        self.halted = threading.Event()
        self.halt_reason = ""
        self.reasons_for_leaving: set[str] = set()
        self._run, self._plan = run, plan
        self._errors_in_a_row: Counter[str] = Counter()
        self._lock = threading.Lock()

    def halt(self, reason: str) -> None:
        with self._lock:
            self.halt_reason = self.halt_reason or reason
            self.reasons_for_leaving.add(self.halt_reason)
            self.halted.set()

    def refusal(self, job: Job) -> str:
        """Why this job may make no request now, or ""."""
        if self.halted.is_set():
            return self.halt_reason
        if job.config.solver.model and self.budget.left <= 0:
            return self._noted(f"--max-cost {self.budget.cap:g} was reached")
        return ""

    def reason_to_leave(self, job: Job) -> str:
        """Why this job should not start, or ""."""
        if job.config.solver.model and self._errors_in_a_row[job.config.key] >= ERRORS_IN_A_ROW:
            name, mode = job.config.solver.name, job.config.solver.mode
            return self._noted(f"{name} ({mode}) failed {ERRORS_IN_A_ROW} times in a row")
        return self.refusal(job)

    def _noted(self, reason: str) -> str:
        self.reasons_for_leaving.add(reason)
        return reason

    def add_request(
        self, job: Job, usage: Usage | None, seconds: float | None, batch: str | None = None
    ) -> None:
        price = job.config.price
        cost = price.cost(usage, batch=bool(batch)) if price and usage else None
        if self._plan.selects(job):
            with self._lock:
                self.budget.charge(job.config, cost)
        try:
            self.store.add_request(job.key, self._run, usage, cost, seconds, batch)
        except InfrastructureError as fault:
            self.halt(str(fault))
            raise

    def add_retry(self, reason: str) -> None:
        with self._lock:
            self.tally.retries += 1
            self.tally.last_retry = reason

    def add_outcome(self, job: Job, outcome: Outcome | None) -> None:
        if outcome is None:
            with self._lock:
                self.tally.lines[job.config.key].skipped += 1
            return
        if outcome.fatal:
            self.halt(outcome.reason)
        self.store.add_attempt(job.key, self._run, outcome)
        # A batch from an earlier run may hold attempts that this one did not select.
        if self._plan.selects(job):
            self._count(job, outcome)

    def _count(self, job: Job, outcome: Outcome) -> None:
        line, answer = self.tally.lines[job.config.key], outcome.answer
        points = 0.0 if answer is None else self.store.truth(job.key.problem).score(answer)
        with self._lock:
            line.statuses[outcome.status] += 1
            line.points += points
            if outcome.status not in SCORED:
                line.last_failure = outcome.reason
            streak = self._errors_in_a_row[job.config.key]
            self._errors_in_a_row[job.config.key] = streak + 1 if outcome.status == "error" else 0


class AttemptMeter:
    """The Meter of one attempt."""

    def __init__(self, ledger: Ledger, job: Job) -> None:
        self._ledger, self._job = ledger, job
        self.in_flight = False

    def before_request(self) -> None:
        if reason := self._ledger.refusal(self._job):
            raise Stopped(f"stopped: {reason}")
        self.in_flight = True

    def record(self, usage: Usage | None, seconds: float | None) -> None:
        self.in_flight = False
        self._ledger.add_request(self._job, usage, seconds)

    def retrying(self, reason: str, delay: float) -> None:
        self.in_flight = False
        self._ledger.add_retry(reason)
        if self._ledger.halted.wait(delay):
            raise Stopped(f"stopped: {self._ledger.halt_reason}")
