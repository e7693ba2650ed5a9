"""Which jobs go through batches, and the wait for them."""

from scipro_agent.providers.catalog import check
from scipro_agent.providers.errors import ProviderError, Transient
from scipro_agent.runs.batch_desk import BatchSubmitter
from scipro_agent.runs.executor import Say
from scipro_agent.runs.ledger import Ledger
from scipro_agent.runs.plan import Job, Plan
from scipro_agent.runs.store.batches import BatchBook
from scipro_agent.runs.store.writer import Store
from scipro_agent.solvers.text import TextSolver

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60.0
MOST_FAULTS_IN_A_ROW = 20


class Batching:
    """A batch that an earlier run paid for is collected whether or not this one may `submit`."""

    def __init__(self, plan: Plan, store: Store, *, submit: bool) -> None:
        self._desks: list[BatchSubmitter] = []
        for config in plan.configs:
            if not isinstance(solver := config.solver, TextSolver):
                continue
            book = BatchBook(store, config.key)
            keys = [job.key for job in plan.jobs if job.config is config]
            pending = [batch for batch in book.open() if set(batch.keys).intersection(keys)]
            if pending or (submit and keys):
                desk = BatchSubmitter(config, solver, book, keys if submit else [])
                desk.adopt(pending)
                self._desks.append(desk)
                check(solver.model)
        batched = {key for desk in self._desks for key in desk.queue}
        batched |= {key for desk in self._desks for batch in desk.open for key in batch.keys}
        self.live_jobs = [job for job in plan.jobs if job.key not in batched]

    def run(self, ledger: Ledger, say: Say) -> None:
        """Submit and collect, until nothing is out and nothing more may be sent."""
        if self._desks:
            say("Batches can take a day. You may stop now: the same command collects them later.")
        pause, faults = FIRST_PAUSE, 0
        while self._desks and not ledger.halted.is_set():
            try:
                for desk in self._desks:
                    desk.tend(ledger)
                    while desk.queue and (most := min(desk.room, self._affordable(desk, ledger))):
                        desk.submit(most, ledger)
                        pause = FIRST_PAUSE
                faults = 0
            except Transient as fault:
                ledger.add_retry(str(fault))
                pause = max(pause, fault.retry_after or 0)
                if (faults := faults + 1) == MOST_FAULTS_IN_A_ROW:
                    ledger.halt(str(fault))
            except ProviderError as fault:
                ledger.halt(str(fault))
            out = sum(desk.out for desk in self._desks)
            ledger.tally.waiting_for = f"{out:,} requests in batches" if out else ""
            if not out and not faults:
                break
            ledger.halted.wait(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)

    def _affordable(self, desk: BatchSubmitter, ledger: Ledger) -> int:
        """As many requests as the budget covers at their assumed cost, with those still out."""
        budget = ledger.budget
        if ledger.reason_to_leave(Job(desk.config, desk.queue[0])):
            return 0
        if budget.cap is None or not (each := budget.assumed_cost(desk.config)):
            return len(desk.queue)
        held = sum(other.out * budget.assumed_cost(other.config) for other in self._desks)
        return max(0 if held else 1, int((budget.left - held) / each))
