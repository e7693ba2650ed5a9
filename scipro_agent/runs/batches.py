"""Attempts of one reply, through a provider's batch API: submitting, waiting and collecting."""

from collections import Counter, deque
from collections.abc import Iterable

from scipro_agent.episode import failed
from scipro_agent.providers.batches import connect_batches
from scipro_agent.providers.catalog import check, connect
from scipro_agent.providers.errors import Fatal, ProviderError, RateLimited, Transient, UnknownBatch
from scipro_agent.providers.protocol import Json
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.executor import Say
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.ledger import AttemptRecorder, Ledger
from scipro_agent.runs.plan import Job, Plan
from scipro_agent.runs.store.batches import Batch, BatchBook
from scipro_agent.runs.store.writer import Store
from scipro_agent.solvers.model import ModelLoop, ModelSolver
from scipro_agent.transcript import Outcome, ReplyStep

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60.0
MOST_FAULTS_IN_A_ROW = 20
MOST_TRIES = 3
_IF_LOST = (
    "Use the key and URL that submitted it. If it is gone for good, one run without --batch "
    "gives it up."
)


class Batching:
    """Which jobs go through batches, and the wait for them.

    A batch that an earlier run paid for is collected whether or not this one may `submit`.
    """

    def __init__(self, plan: Plan, store: Store, say: Say, *, submit: bool) -> None:
        self._say = say
        self._submitters: list[BatchSubmitter] = []
        for config in plan.configs:
            if not isinstance(solver := config.solver, ModelSolver) or solver.rules:
                continue
            book = BatchBook(store, config.key)
            keys = [job.key for job in plan.jobs if job.config is config]
            pending = [b for b in book.open() if set(b.keys.values()).intersection(keys)]
            if pending or (submit and keys):
                # An attempt with a saved reply may need no request at all, so it goes on live.
                begun = {key for key in store.under_way(config.key) if _has_reply(store, key)}
                fresh = [key for key in keys if submit and key not in begun]
                self._submitters.append(BatchSubmitter(config, solver, book, fresh, pending))
                for warning in check(solver.model, images=solver.mode == "image"):
                    say(warning)
        batched = {key for submitter in self._submitters for key in submitter.held}
        self.live_jobs = [job for job in plan.jobs if job.key not in batched]

    def run(self, ledger: Ledger) -> None:
        """Submit and collect, until nothing is out and nothing more may be sent."""
        if self._submitters:
            self._say("Batches can take a day. You may stop now: the same command collects them.")
        pause, faults = FIRST_PAUSE, 0
        while self._submitters and not ledger.halted.is_set():
            try:
                for submitter in self._submitters:
                    submitter.collect(ledger)
                    while most := min(submitter.room, self._affordable(submitter, ledger)):
                        submitter.submit(most, ledger)
                        pause = FIRST_PAUSE
                faults = 0
            except Transient as fault:
                ledger.add_retry(str(fault))
                pause = max(pause, fault.retry_after or 0)
                if (faults := faults + 1) == MOST_FAULTS_IN_A_ROW:
                    ledger.halt(str(fault))
            except ProviderError as fault:
                ledger.halt(str(fault))
            out = sum(submitter.out for submitter in self._submitters)
            ledger.tally.waiting_for = f"{out:,} requests in batches" if out else ""
            if not out and not faults:
                break
            ledger.halted.wait(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)

    def _affordable(self, submitter: "BatchSubmitter", ledger: Ledger) -> int:
        """As many requests as the budget covers at their assumed cost, with those still out."""
        budget, config, queue = ledger.budget, submitter.config, submitter.queue
        if not queue or ledger.reason_to_leave(Job(config, queue[0]), wait=False):
            return 0
        if budget.cap is None or not (each := budget.assumed_cost(config)):
            return len(queue)
        held = sum(other.out * budget.assumed_cost(other.config) for other in self._submitters)
        return max(0 if held else 1, int((budget.left - held) / each))


def _has_reply(store: Store, key: AttemptKey) -> bool:
    return bool(store.transcript(key).replies)


class BatchSubmitter:
    """One model's batches. It may submit `keys`, but for those that a `pending` batch holds."""

    def __init__(
        self,
        config: SolverConfig,
        solver: ModelSolver,
        book: BatchBook,
        keys: list[AttemptKey],
        pending: list[Batch],
    ) -> None:
        self.config, self._solver, self._book = config, solver, book
        self._api, self._provider = connect_batches(solver.model), connect(solver.model)
        self._open = pending
        submitted = {key for batch in pending for key in batch.keys.values()}
        self.queue = deque(key for key in keys if key not in submitted)
        self.held = submitted.union(keys)
        self._may_submit = set(keys)
        self._failures: Counter[AttemptKey] = Counter()
        self._not_ours: set[str] = set()
        self._most_out = len(self.held)

    @property
    def out(self) -> int:
        """How many requests the provider has."""
        return sum(len(batch.keys) for batch in self._open)

    @property
    def room(self) -> int:
        """How many more the account's queue is thought to take."""
        return max(0, self._most_out - self.out)

    def submit(self, most: int, ledger: Ledger) -> None:
        """Send one batch from the queue, within the provider's limits."""
        requests: dict[AttemptKey, Json] = {}
        size = 0
        while self.queue and len(requests) < min(most, self._api.max_requests):
            _, loop = self._resume(key := self.queue[0], ledger)
            request = self._provider.build(loop.conversation())
            size += self._api.size(str(key), request)
            if requests and size > self._api.max_bytes:
                break
            requests[self.queue.popleft()] = request
        self._open.append(batch := self._book.intend(list(requests)))
        try:
            named = {name: requests[key] for name, key in batch.keys.items()}
            self._book.confirm(batch, self._api.submit(batch.tag, named))
        except (Transient, Fatal):
            raise  # It stays open, until `collect` learns whether the provider has it.
        except ProviderError as refusal:
            self._close(batch, batch.keys.values(), refusal, ledger)

    def collect(self, ledger: Ledger) -> None:
        """Keep the replies of every batch that has ended."""
        for batch in self._open.copy():
            if batch.id is None:
                known = self._book.known_ids() | self._not_ours
                found = self._api.find(batch.tag, batch.created, len(batch.keys), known)
                self._book.confirm(batch, found)
            if batch.id is None:
                refusal = Transient("the batch was not accepted")
                self._close(batch, batch.keys.values(), refusal, ledger)
                continue
            try:
                if self._api.poll(batch.id).ended:
                    self._collect_one(batch, batch.id, ledger)
            except UnknownBatch as lost:
                # It may be paid for and waiting under another key, so it is not simply sent again.
                if self._may_submit:
                    raise Fatal(f"{lost} {_IF_LOST}") from None
                self._close(batch, batch.keys.values(), lost, ledger)

    def _collect_one(self, batch: Batch, batch_id: str, ledger: Ledger) -> None:
        failures: dict[AttemptKey, ProviderError] = {}
        missing = dict(batch.keys)
        for name, result in self._api.results(batch_id):
            if (key := batch.keys.get(name)) is None:
                self._not_ours.add(batch_id)
                self._book.confirm(batch, None)
                return
            if not self._book.has_result(batch, key):
                missing.pop(name, None)
                # One transaction: a kill keeps the charge and the attempt together, or neither.
                with ledger.store.transaction():
                    if failure := self._keep(key, result, batch_id, ledger):
                        failures[key] = failure
        refused = sum(isinstance(failure, RateLimited) for failure in failures.values())
        if refused == len(batch.keys) and self.out > 1:
            # The account's queue is smaller than we thought, which is no request's failure.
            self._most_out = self.out // 2
            self._failures.subtract(batch.keys.values())
        for key, failure in failures.items():
            self._fail(key, failure, ledger)
        self._close(batch, missing.values(), Transient("the batch came back without it"), ledger)

    def _keep(
        self, key: AttemptKey, result: Json | ProviderError, batch_id: str, ledger: Ledger
    ) -> ProviderError | None:
        recorder, loop = self._resume(key, ledger)
        try:
            if isinstance(result, ProviderError):
                raise result
            reply = self._provider.parse(self._provider.build(loop.conversation()), result)
        except ProviderError as failure:
            if failure.billed:
                recorder.open_request(batch_id)
                recorder.record(failure.usage, None)
            return failure
        recorder.open_request(batch_id)
        recorder.record(reply.usage, None)
        recorder.save(ReplyStep(reply))
        try:
            answer = loop.end_turn(None)
        except Exception as failure:
            recorder.end(failed(failure, ledger.store.problem(key.problem), recorder.transcript))
            return None
        if answer is None:
            return Transient("the reply had no text, so the model is asked for its answer")
        recorder.end(Outcome("answered", "answered", answer))
        return None

    def _close(
        self, batch: Batch, keys: Iterable[AttemptKey], failure: ProviderError, ledger: Ledger
    ) -> None:
        """Close a batch, failing those of `keys` that have no score."""
        scored = ledger.store.scored(self.config.key)
        for key in keys:
            if key not in scored:
                self._fail(key, failure, ledger)
        self._book.close(batch)
        self._open.remove(batch)

    def _fail(self, key: AttemptKey, failure: ProviderError, ledger: Ledger) -> None:
        self._failures[key] += 1
        again = key in self._may_submit and self._failures[key] < MOST_TRIES
        if again and isinstance(failure, Transient):
            ledger.add_retry(str(failure))
            self.queue.append(key)
        else:
            recorder, _ = self._resume(key, ledger)
            recorder.end(failed(failure, ledger.store.problem(key.problem), recorder.transcript))

    def _resume(self, key: AttemptKey, ledger: Ledger) -> tuple[AttemptRecorder, ModelLoop]:
        recorder = AttemptRecorder(ledger, Job(self.config, key))
        problem = ledger.store.problem(key.problem)
        return recorder, ModelLoop(self._solver, problem, recorder.transcript)
