"""What the selected attempts have cost, in this run and earlier ones, against --max-cost."""

from dataclasses import dataclass

from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.lineup import Entrant
from scipro_agent.runs.plan import Job, Plan
from scipro_agent.runs.store.writer import Store

LONG_REPLY = 20_000
"""Output tokens to allow for where a request's true usage is not known."""


@dataclass
class _Account:
    worst_guess: float
    known: float = 0.0
    dearest: float | None = None
    unknown: int = 0

    @property
    def assumed(self) -> float:
        """What a request of unknown usage counts as."""
        return self.worst_guess if self.dearest is None else self.dearest


class Budget:
    def __init__(self, plan: Plan, store: Store, cap: float | None) -> None:
        self.cap = cap
        paying = [entrant for entrant in plan.entrants if entrant.solver.model]
        self._accounts = {e.key: _Account(_worst_guess(e, plan.largest)) for e in paying}
        for entrant in paying:
            if entrant.price:
                store.fill_in_costs(entrant.key, entrant.price)
            for problem, repeat, cost in store.costs(entrant.key):
                if plan.selects(Job(entrant, AttemptKey(entrant.key, problem, repeat))):
                    self.charge(entrant, cost)

    def charge(self, entrant: Entrant, cost: float | None) -> None:
        account = self._accounts[entrant.key]
        if cost is None:
            account.unknown += 1
        else:
            account.known += cost
            account.dearest = max(account.dearest or 0.0, cost)

    def assumed_cost(self, entrant: Entrant) -> float:
        return self._accounts[entrant.key].assumed

    @property
    def has_accounts(self) -> bool:
        return bool(self._accounts)

    @property
    def spent(self) -> float:
        return sum(account.known for account in self._accounts.values())

    @property
    def unknown_requests(self) -> int:
        return sum(account.unknown for account in self._accounts.values())

    @property
    def left(self) -> float:
        if self.cap is None:
            return float("inf")
        assumed = sum(account.unknown * account.assumed for account in self._accounts.values())
        # Rounded, so that ten requests of $0.10 reach a cap of $1.
        return round(self.cap - self.spent - assumed, 9)


def _worst_guess(entrant: Entrant, characters: int) -> float:
    """A token for each character of the largest question, and a long reply."""
    if not (entrant.price and entrant.solver.model):
        return 0.0
    return entrant.price.cost(Usage(characters, entrant.solver.model.max_tokens or LONG_REPLY))
