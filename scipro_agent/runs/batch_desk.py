"""One model's text attempts, through its provider's batch API."""

from collections import Counter, deque

from scipro_agent.providers.batches import connect_batches
from scipro_agent.providers.catalog import connect
from scipro_agent.providers.errors import Fatal, ProviderError, RateLimited, Transient, UnknownBatch
from scipro_agent.providers.protocol import Json, Reply
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.ledger import Ledger
from scipro_agent.runs.plan import Job
from scipro_agent.runs.store.batches import Batch, BatchBook
from scipro_agent.solvers.protocol import failed
from scipro_agent.solvers.text import TextSolver, final_answer
from scipro_agent.transcript import Outcome, Transcript, Turn

MOST_TRIES = 3
_IF_LOST = (
    "Use the key and URL that submitted it. If it is gone for good, one run without --batch "
    "gives it up."
)


class BatchSubmitter:
    def __init__(
        self, config: SolverConfig, solver: TextSolver, book: BatchBook, keys: list[AttemptKey]
    ) -> None:
        """`keys` are the attempts that the desk may submit, unless an open batch has them."""
        self.config, self.solver, self._book = config, solver, book
        self._api, self._provider = connect_batches(solver.model), connect(solver.model)
        self.open: list[Batch] = []
        self.queue = deque(keys)
        self._may_submit = set(keys)
        self._failures: Counter[AttemptKey] = Counter()
        self._not_ours: set[str] = set()
        self._most_out = len(keys)

    @property
    def out(self) -> int:
        """How many requests the provider has."""
        return sum(len(batch.keys) for batch in self.open)

    @property
    def room(self) -> int:
        """How many more the account's queue is thought to take."""
        return max(0, self._most_out - self.out)

    def adopt(self, batches: list[Batch]) -> None:
        """Take over what an earlier run submitted."""
        self.open += batches
        self._most_out += self.out
        submitted = {key for batch in batches for key in batch.keys}
        self.queue = deque(key for key in self.queue if key not in submitted)

    def submit(self, most: int, ledger: Ledger) -> None:
        """Send one batch from the queue, within the provider's limits."""
        requests: dict[AttemptKey, Json] = {}
        size = 0
        while self.queue and len(requests) < min(most, self._api.max_requests):
            request = self._request(key := self.queue[0], ledger, Transcript())
            size += self._api.size(str(key), request)
            if requests and size > self._api.max_bytes:
                break
            requests[self.queue.popleft()] = request
        self.open.append(batch := self._book.intend(list(requests)))
        try:
            named = {str(key): request for key, request in requests.items()}
            self._book.confirm(batch, self._api.submit(batch.tag, named))
        except (Transient, Fatal):
            raise  # It stays open, until `tend` learns whether the provider has it.
        except ProviderError as refusal:
            self._close(batch, batch.keys, refusal, ledger)

    def tend(self, ledger: Ledger) -> None:
        """Collect every batch that has ended."""
        for batch in self.open.copy():
            if batch.id is None:
                known = self._book.known_ids() | self._not_ours
                found = self._api.find(batch.tag, batch.created, len(batch.keys), known)
                self._book.confirm(batch, found)
            if batch.id is None:
                self._close(batch, batch.keys, Transient("the batch was not accepted"), ledger)
                continue
            try:
                if self._api.poll(batch.id).ended:
                    self._collect(batch, batch.id, ledger)
            except UnknownBatch as lost:
                # It may be paid for and waiting under another key, so it is not simply sent again.
                if self._may_submit:
                    raise Fatal(f"{lost} {_IF_LOST}") from None
                self._close(batch, batch.keys, lost, ledger)

    def _collect(self, batch: Batch, batch_id: str, ledger: Ledger) -> None:
        ours = {str(key): key for key in batch.keys}
        failures: dict[AttemptKey, ProviderError] = {}
        for custom_id, result in self._api.results(batch_id):
            if custom_id not in ours:
                self._not_ours.add(batch_id)
                self._book.confirm(batch, None)
                return
            key = ours[custom_id]
            if not self._book.has_result(batch, key):
                # One transaction: a kill keeps the charge and the attempt together, or neither.
                with ledger.store.transaction():
                    if failure := self._keep(key, result, batch_id, ledger):
                        failures[key] = failure
        refused = sum(isinstance(failure, RateLimited) for failure in failures.values())
        if refused == len(batch.keys) and self.out > 1:
            # The account's queue is smaller than we thought, which is no request's failure.
            self._most_out = self.out // 2
            self._failures.subtract(batch.keys)
        for key, failure in failures.items():
            self._fail(key, failure, ledger)
        missing = [key for key in batch.keys if key not in failures]
        self._close(batch, missing, Transient("the batch came back without it"), ledger)

    def _keep(
        self, key: AttemptKey, result: Json | ProviderError, batch_id: str, ledger: Ledger
    ) -> ProviderError | None:
        job, log = Job(self.config, key), Transcript()
        try:
            if isinstance(result, ProviderError):
                raise result
            reply = self._provider.parse(self._request(key, ledger, log), result)
        except ProviderError as failure:
            if failure.billed:
                ledger.add_request(job, failure.usage, None, batch_id)
            return failure
        ledger.add_request(job, reply.usage, None, batch_id)
        ledger.add_outcome(job, self._outcome(key, reply, log, ledger))
        return None

    def _outcome(self, key: AttemptKey, reply: Reply, log: Transcript, ledger: Ledger) -> Outcome:
        log.turns.append(Turn(reply))
        try:
            return Outcome("answered", log, final_answer(reply, ledger.store.problem(key.problem)))
        except Exception as failure:
            return failed(failure, log)

    def _close(
        self, batch: Batch, keys: list[AttemptKey], failure: ProviderError, ledger: Ledger
    ) -> None:
        """Close a batch, failing those of `keys` that have no score."""
        scored = ledger.store.scored(self.config.key)
        for key in keys:
            if key not in scored:
                self._fail(key, failure, ledger)
        self._book.close(batch)
        self.open.remove(batch)

    def _fail(self, key: AttemptKey, failure: ProviderError, ledger: Ledger) -> None:
        self._failures[key] += 1
        again = key in self._may_submit and self._failures[key] < MOST_TRIES
        if again and isinstance(failure, Transient):
            ledger.add_retry(str(failure))
            self.queue.append(key)
        else:
            self._request(key, ledger, log := Transcript())
            ledger.add_outcome(Job(self.config, key), failed(failure, log))

    def _request(self, key: AttemptKey, ledger: Ledger, log: Transcript) -> Json:
        return self._provider.build(self.solver.begin(ledger.store.problem(key.problem), log))
