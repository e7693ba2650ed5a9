"""What the selected attempts have cost, in this run and earlier ones, against --max-cost."""

from dataclasses import dataclass

from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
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
        paying = [config for config in plan.configs if config.solver.model]
        self._accounts = {e.key: _Account(_worst_guess(e, plan.largest)) for e in paying}
        for config in paying:
            if config.price:
                store.fill_in_costs(config.key, config.price)
            for problem, repeat, cost in store.costs(config.key):
                if plan.selects(Job(config, AttemptKey(config.key, problem, repeat))):
                    self.charge(config, cost)

    def charge(self, config: SolverConfig, cost: float | None) -> None:
        account = self._accounts[config.key]
        if cost is None:
            account.unknown += 1
        else:
            account.known += cost
            account.dearest = max(account.dearest or 0.0, cost)

    def assumed_cost(self, config: SolverConfig) -> float:
        return self._accounts[config.key].assumed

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


def _worst_guess(config: SolverConfig, characters: int) -> float:
    """A token for each character of the largest question, and a long reply."""
    if not (config.price and config.solver.model):
        return 0.0
    return config.price.cost(Usage(characters, config.solver.model.max_tokens or LONG_REPLY))
