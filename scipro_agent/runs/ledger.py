"""The one way into the store while a run goes on, and the judge of whether it may go on."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from scipro_agent.episode import Stopped
from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.prices import price_of
from scipro_agent.providers.protocol import Model, Usage
from scipro_agent.runs.configs import no_price
from scipro_agent.runs.plan import Job, Plan
from scipro_agent.runs.store.writer import Store
from scipro_agent.runs.tally import Tally
from scipro_agent.transcript import SCORED, Outcome, Step, Transcript

ERRORS_IN_A_ROW = 10
"""After so many, a model's other attempts are left: each could be paid for, and fail alike."""


class Ledger:
    """Safe to share by threads."""

    def __init__(self, store: Store, run: int, plan: Plan, tally: Tally) -> None:
        self.store, self.run, self.plan = store, run, plan
        self.tally, self.budget = tally, tally.budget
        self.halted = threading.Event()
        self.halt_reason = ""
        self.reasons_for_leaving: set[str] = set()
        self._errors_in_a_row: Counter[str] = Counter()
        self._lock = threading.Lock()

    def halt(self, reason: str) -> None:
        with self._lock:
            self.halt_reason = self.halt_reason or reason
            self.reasons_for_leaving.add(self.halt_reason)
            self.halted.set()
        self.budget.close()

    def refusal(self, job: Job, *, wait: bool = True) -> str:
        """Why this job may make no request, or "". Near the cap, it waits for older attempts."""
        if job.config.pays and not self.halted.is_set():
            may_spend = self.budget.wait_to_spend(job.key) if wait else self.budget.left > 0
            if not (may_spend or self.halted.is_set()):
                return self._noted(f"--max-cost {self.budget.cap:g} was reached")
        return self.halt_reason

    def reason_to_leave(self, job: Job, *, wait: bool = True) -> str:
        """Why this job should not start, or ""."""
        if job.config.pays and self._errors_in_a_row[job.config.key] >= ERRORS_IN_A_ROW:
            name, mode = job.config.title, job.config.solver.mode
            return self._noted(f"{name} ({mode}) failed {ERRORS_IN_A_ROW} times in a row")
        return self.refusal(job, wait=wait)

    def _noted(self, reason: str) -> str:
        self.reasons_for_leaving.add(reason)
        return reason

    def add_retry(self, reason: str) -> None:
        with self._lock:
            self.tally.retries += 1
            self.tally.last_retry = reason

    def add_outcome(self, job: Job, outcome: Outcome | None, transcript: Transcript) -> None:
        """None means that the solver declined the question."""
        if outcome and outcome.fatal:
            self.halt(outcome.reason)
        with self.store.transaction():
            if outcome is None:
                self.store.remove_attempt(job.key)
            else:
                self.store.add_attempt(job.key, self.run, outcome, transcript, job.config.server)
            if outcome is None or outcome.status in SCORED:
                self._note_answer(job)
        # A batch from an earlier run may hold attempts that this one did not select.
        if self.plan.selects(job):
            self.budget.leave(job.key, scored=bool(outcome and outcome.status in SCORED))
            self._count(job, outcome)

    def _note_answer(self, job: Job) -> None:
        if (secret := self.plan.withheld.get(job.key.problem)) and job.key in secret.awaited:
            secret.awaited.remove(job.key)
            secret.is_answered = True
            if not secret.awaited:
                self._reveal(job.key.problem)

    def reveal_answered(self) -> None:
        """At a run's end, write the truths that some of its attempts need for their scores."""
        with suppress(InfrastructureError), self.store.transaction():
            for problem, secret in self.plan.withheld.items():
                if secret.is_answered and secret.awaited:
                    self._reveal(problem)

    def _reveal(self, problem: str) -> None:
        for label, truth in self.plan.withheld[problem].places.items():
            self.store.reveal(problem, label, truth)

    def _count(self, job: Job, outcome: Outcome | None) -> None:
        line, points = self.tally.lines[job.config.key], 0.0
        if outcome and outcome.answer is not None:
            secret = self.plan.withheld.get(job.key.problem)
            truth = [*secret.places.values()][-1] if secret else self.store.truth(job.key.problem)
            points = truth.score(outcome.answer)
        with self._lock:
            if outcome is None:
                line.skipped += 1
                return
            line.statuses[outcome.status] += 1
            line.points += points
            if outcome.status not in SCORED:
                line.last_failure = outcome.reason
                line.last_traceback = outcome.traceback or line.last_traceback
            streak = self._errors_in_a_row[job.config.key]
            self._errors_in_a_row[job.config.key] = streak + 1 if outcome.status == "error" else 0


class AttemptRecorder:
    """The Recorder of one attempt: its steps and its requests go to the store through it."""

    def __init__(self, ledger: Ledger, job: Job) -> None:
        self._ledger, self._store, self.job = ledger, ledger.store, job
        self._price = job.config.price
        self._request: int | None = None
        self.transcript = Transcript(self._store.transcript(job.key).steps, self._write)

    def saved_steps(self) -> list[Step]:
        return list(self.transcript.steps)

    def save(self, step: Step) -> None:
        self.transcript.add(step)

    def _write(self, step: Step) -> None:
        with self._halting():
            self._store.add_step(self.job.key, self._ledger.run, step)

    def any_call_ran(self) -> bool:
        return self._store.any_cell(self.job.key.solver)

    def bill_to(self, model: Model) -> None:
        self._price = self.job.config.price or price_of(model)
        if self._price is None and self._ledger.budget.cap is not None:
            raise no_price(model)

    @property
    def in_flight(self) -> bool:
        return self._request is not None

    def before_request(self) -> None:
        self._cancel_request()
        if reason := self._ledger.refusal(self.job):
            raise Stopped(f"stopped: {reason}")
        self.open_request()

    def open_request(self, batch: str | None = None) -> None:
        key, server = self.job.key, self.job.config.server
        with self._halting():
            self._request = self._store.open_request(key, self._ledger.run, server, batch)

    def record(self, usage: Usage | None, seconds: float | None) -> None:
        request, self._request = self._request, None
        if request is None:
            return
        with self._halting():
            cost = self._store.close_request(request, usage, self._price, seconds)
        if self._ledger.plan.selects(self.job):
            self._ledger.budget.charge(self.job.key, cost)

    def retrying(self, reason: str, delay: float) -> None:
        self._cancel_request()
        self._ledger.add_retry(reason)
        if self._ledger.halted.wait(delay):
            raise Stopped(f"stopped: {self._ledger.halt_reason}")

    def end(self, outcome: Outcome | None) -> None:
        """Save how the attempt ended, unless the run cut it short before anything came of it."""
        self._cancel_request()
        halted = self._ledger.halt_reason
        if outcome and halted and outcome.cause in ("sandbox_fault", "machine_fault"):
            outcome = replace(outcome, cause="stopped", reason=f"stopped: {halted}")
        if not (outcome and outcome.cause == "stopped" and not self.transcript.replies):
            self._ledger.add_outcome(self.job, outcome, self.transcript)

    def _cancel_request(self) -> None:
        """A request that ended with nothing recorded is one that the server refused."""
        request, self._request = self._request, None
        if request is not None:
            with self._halting():
                self._store.cancel_request(request)

    @contextmanager
    def _halting(self) -> Iterator[None]:
        """Nothing more may be paid for once it cannot be saved."""
        try:
            yield
        except InfrastructureError as fault:
            self._ledger.halt(str(fault))
            raise
