"""A run from start to end: plan, check, do the attempts on threads, and say how it went."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.batches import Batching
from scipro_agent.runs.budget import Budget
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.estimate import Estimate, estimate_run
from scipro_agent.runs.executor import Executor, LocalExecutor, Say
from scipro_agent.runs.ledger import AttemptRecorder, Ledger
from scipro_agent.runs.plan import Job, Plan, make_plan
from scipro_agent.runs.settings import Settings
from scipro_agent.runs.store.writer import Store
from scipro_agent.runs.tally import Tally, Watcher
from scipro_agent.suites.question import Question

GRACE_SECONDS = 5.0
GO_ON = "Every step so far is saved. Run the same command again to do the rest."

Approve = Callable[[list[Estimate]], None]
"""Is shown the estimate before anything is paid for, and may raise."""


@dataclass(frozen=True)
class Ending:
    plan: Plan
    tally: Tally
    reasons: tuple[str, ...] = ()
    """Why attempts were left."""


def execute_run(
    configs: Sequence[SolverConfig],
    questions: Iterable[Question],
    settings: Settings,
    watcher: Watcher,
    approve: Approve | None = None,
) -> Ending:
    """Do the attempts that the store lacks."""
    with Store(settings.folder) as store:
        plan = make_plan(questions, configs, store)
        tally = Tally(plan, Budget(plan, store, settings.max_cost))
        announce(plan, watcher.say)
        if not plan.jobs:
            return Ending(plan, tally)
        batching = Batching(plan, store, watcher.say, submit=settings.batch)
        with closing(_executor(batching.live_jobs, settings, watcher.say)) as executor:
            if approve and any(job.config.pays for job in plan.jobs):
                approve(estimate_run(configs, map(store.problem, plan.problems), settings, store))
            run = store.add_run(details := run_details(settings, plan) | executor.details)
            ledger = Ledger(store, run, plan, tally)
            try:
                _do_jobs(batching, executor, ledger, watcher)
            finally:
                ledger.reveal_answered()
            # Workers that joined on the way may have brought another back end or image.
            if details | executor.details != details:
                store.amend_run(run, details | executor.details)
    ending = Ending(plan, tally, tuple(sorted(ledger.reasons_for_leaving)))
    _conclude(ending, watcher.say)
    return ending


def _executor(jobs: Sequence[Job], settings: Settings, say: Say) -> Executor:
    solvers = [config.solver for config in dict.fromkeys(job.config for job in jobs)]
    if not solvers or settings.scheduler is None:
        return LocalExecutor(solvers, settings, say)
    if not find_spec("distributed"):
        raise UsageError(
            "--scheduler needs Dask. Install it with: pip install 'scipro-agent[cluster]'"
        )
    from scipro_agent.runs.cluster import ClusterExecutor

    return ClusterExecutor(solvers, settings, say)


def _do_jobs(batching: Batching, executor: Executor, ledger: Ledger, watcher: Watcher) -> None:
    runner = Runner(executor, ledger)
    ledger.tally.start_clock()  # Building an image says nothing of the pace to come.
    with watcher.follow(ledger.tally):
        try:
            # Under a cap, live requests wait until the cost of the batches is known.
            if ledger.budget.cap is None:
                runner.start(batching.live_jobs)
            batching.run(ledger)
            if ledger.budget.cap is not None:
                runner.start(batching.live_jobs)
            runner.wait()
        except BaseException:
            ledger.halt("the run was interrupted")
            if runner.in_flight:
                watcher.say(f"Stopping. Replies on their way get {GRACE_SECONDS:g} s to arrive.")
            runner.abandon()
            raise
    if runner.bug:
        raise runner.bug


class Runner:
    """Does jobs on threads, until none is left or the ledger says to stop."""

    def __init__(self, executor: Executor, ledger: Ledger) -> None:
        self._executor, self._ledger = executor, ledger
        self._recorders: set[AttemptRecorder] = set()
        self._idle: list[threading.Event] = []
        self._queues: tuple[deque[Job], deque[Job]] = (deque(), deque())
        self._threads = [0, 0]
        self.bug: Exception | None = None
        """A fault of our own code outside any attempt, which stopped the run."""

    def start(self, jobs: Sequence[Job]) -> None:
        """Baselines have a queue of their own, so that they use the cores while models think."""
        on_host = deque(job for job in jobs if job.config.solver.mode == "baseline")
        others = deque(job for job in jobs if job.config.solver.mode != "baseline")
        self._queues = (others, on_host)
        self._add_threads()

    def _add_threads(self) -> None:
        """A thread for each place in the executor, which gains places as workers join."""
        for number, width in enumerate((self._executor.slots, self._executor.cores)):
            queue = self._queues[number]
            for _ in range(min(max(width, 1) - self._threads[number], len(queue))):
                self._threads[number] += 1
                self._idle.append(idle := threading.Event())
                # Daemons, so that a request that hangs cannot hold the process after Ctrl-C.
                threading.Thread(target=self._work, args=(queue, idle), daemon=True).start()

    def wait(self, seconds: float = float("inf")) -> None:
        # Events, since a KeyboardInterrupt inside Thread.join() marks the thread as ended.
        deadline = time.monotonic() + seconds
        for idle in self._idle:
            while not idle.wait(0.2) and time.monotonic() < deadline:
                self._add_threads()

    @property
    def in_flight(self) -> bool:
        return any(recorder.in_flight for recorder in self._recorders.copy())

    def abandon(self) -> None:
        """End all code now, and give replies that are on their way a moment to arrive."""
        with suppress(KeyboardInterrupt):
            started = time.monotonic()
            self._executor.close()
            self.wait(GRACE_SECONDS - (time.monotonic() - started))

    def _work(self, queue: deque[Job], idle: threading.Event) -> None:
        try:
            while job := _next(queue):
                try:
                    if not self._ledger.reason_to_leave(job):
                        self._do(job)
                finally:
                    self._ledger.budget.leave(job.key, scored=False)
        except Exception as fault:
            if not (
                isinstance(fault, InfrastructureError | UsageError) or self._ledger.halt_reason
            ):
                self.bug = fault
            self._ledger.halt(str(fault) or type(fault).__name__)
        finally:
            idle.set()

    def _do(self, job: Job) -> None:
        problem = self._ledger.store.problem(job.key.problem)
        self._recorders.add(recorder := AttemptRecorder(self._ledger, job))
        try:
            recorder.end(self._executor.attempt(job.config.solver, problem, recorder))
        finally:
            self._recorders.discard(recorder)


def _next(queue: deque[Job]) -> Job | None:
    try:
        return queue.popleft()
    except IndexError:
        return None


def run_details(settings: Settings, plan: Plan) -> dict[str, Any]:
    """What the store records of a run, beside its attempts' keys."""
    recorded = settings.model_dump(include={"concurrency", "repeats", "max_cost", "price", "batch"})
    recorded["base_urls"] = {c.solver.name: c.server for c in plan.configs if c.server}
    recorded["same_model"] = any(config.same_model for config in plan.configs)
    return {name: value for name, value in recorded.items() if value}


def announce(plan: Plan, say: Say) -> None:
    if plan.superseding:
        say(
            f"Questions that differ from the store's earlier ones of the same id: "
            f"{plan.superseding}. Attempts on the earlier ones are kept, and reported apart."
        )
    questions = f"{len(plan.problems):,} question{'s' * (len(plan.problems) != 1)}"
    say(f"{questions}. Attempts: {len(plan.jobs):,} to do, {plan.done_before:,} already done.")


def _conclude(ending: Ending, say: Say) -> None:
    lines = ending.tally.lines.values()
    for line in lines:
        if line.skipped:
            say(f"{line.name} does not take {line.skipped} of the questions.")
        if line.unscored:
            counts = [f"{n} {s}" for s in ("error", "too_long") if (n := line.statuses[s])]
            say(f"{line.name} ({line.mode}): {', '.join(counts)}. The last: {line.last_failure}")
    for reason in ending.reasons:
        say(f"Stopped: {reason.rstrip('.')}.")
    if undone := ending.tally.left + sum(line.unscored for line in lines):
        say(f"Attempts without a score: {undone:,}. {GO_ON}")
