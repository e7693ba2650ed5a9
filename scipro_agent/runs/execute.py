"""A run from start to end: plan, check, do, and say how it went."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from scipro_agent.providers.catalog import public_url
from scipro_agent.runs.batching import Batching
from scipro_agent.runs.budget import Budget
from scipro_agent.runs.cluster import cluster_executor
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.executor import Executor, LocalExecutor, Say
from scipro_agent.runs.ledger import Ledger
from scipro_agent.runs.plan import Job, Plan, make_plan
from scipro_agent.runs.runner import GRACE_SECONDS, Runner
from scipro_agent.runs.settings import Settings
from scipro_agent.runs.store.writer import Store
from scipro_agent.runs.tally import Tally, Watcher
from scipro_agent.suites.question import Question

GO_ON = "Finished attempts are saved. Run the same command again to do the rest."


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
) -> Ending:
    with Store(settings.folder) as store:
        plan = make_plan(questions, configs, store)
        tally = Tally(plan, Budget(plan, store, settings.max_cost))
        _announce(plan, watcher.say)
        if not plan.jobs:
            return Ending(plan, tally)
        batching = Batching(plan, store, submit=settings.batch)
        with closing(_executor(batching.live_jobs, settings, watcher.say)) as executor:
            run = store.add_run(details := _details(settings, plan) | executor.details)
            _do(batching, executor, ledger := Ledger(store, run, plan, tally), watcher)
            # Workers that joined on the way may have brought another back end or image.
            if details | executor.details != details:
                store.amend_run(run, details | executor.details)
    ending = Ending(plan, tally, tuple(sorted(ledger.reasons_for_leaving)))
    _conclude(ending, watcher.say)
    return ending


def _executor(jobs: Sequence[Job], settings: Settings, say: Say) -> Executor:
    solvers = [config.solver for config in dict.fromkeys(job.config for job in jobs)]
    if solvers and settings.scheduler is not None:
        return cluster_executor(solvers, settings, say)
    return LocalExecutor(solvers, settings, say)


def _do(batching: Batching, executor: Executor, ledger: Ledger, watcher: Watcher) -> None:
    runner = Runner(executor, ledger)
    ledger.tally.start_clock()  # Building an image says nothing of the pace to come.
    with watcher.follow(ledger.tally):
        try:
            # Under a cap, live requests wait until the cost of the batches is known.
            if ledger.budget.cap is None:
                runner.start(batching.live_jobs)
            batching.run(ledger, watcher.say)
            if ledger.budget.cap is not None:
                runner.start(batching.live_jobs)
            runner.wait()
        except BaseException:
            ledger.halt("the run was interrupted")
            if runner.in_flight:
                watcher.say(f"Stopping. Replies on their way get {GRACE_SECONDS:g} s to arrive.")
            runner.abandon()
            raise


def _details(settings: Settings, plan: Plan) -> dict[str, Any]:
    recorded = settings.model_dump(include={"concurrency", "repeats", "max_cost", "price", "batch"})
    models = [config.solver.model for config in plan.configs if config.solver.model]
    recorded["base_urls"] = {model.spec: url for model in models if (url := public_url(model))}
    return {name: value for name, value in recorded.items() if value}


def _announce(plan: Plan, say: Say) -> None:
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
