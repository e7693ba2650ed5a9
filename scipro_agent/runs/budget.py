"""What the selected attempts have cost against --max-cost, and who may spend the rest.

Near the cap, money goes to the oldest attempts first. An attempt may make a request only if what
is left covers the likely rest of every older one, and its own: half-done attempts buy no score.
"""

import threading
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean

from scipro_agent.providers.prices import GivenPrice
from scipro_agent.providers.protocol import Usage
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.plan import Job, Plan
from scipro_agent.runs.store.writer import Store

LONG_REPLY = 20_000
"""Output tokens to allow for where a request's true usage is not known."""
LONG_HISTORY = 50_000
"""Input tokens likewise, in the sandbox."""
_DEAR = GivenPrice(5, 25)
"""For an agent, whose models are not known before it asks them."""
_GROWTH = 3
"""How much dearer than the dearest so far the later requests of a first attempt may be."""
_LONGEST_STANDSTILL = 900.0
"""Seconds after which a waiting attempt goes on, in case it holds what an older one needs."""


@dataclass
class _Account:
    """One solver's spending."""

    worst_guess: float
    most_requests: int
    known: float = 0.0
    dearest: float | None = None
    unknown: int = 0
    finished: list[float] = field(default_factory=list)
    """What each scored attempt cost, in ascending order."""

    @property
    def assumed(self) -> float:
        """What a request of unknown usage counts as."""
        return self.worst_guess if self.dearest is None else self.dearest

    def likely_rest(self, spent: float, requests: int) -> float:
        """What an attempt that has come so far will yet cost."""
        if self.most_requests == 1:
            return self.assumed
        if dearer := self.finished[bisect_right(self.finished, spent + 1e-12) :]:
            return fmean(dearer) - spent
        each = self.assumed if self.finished else max(self.worst_guess, _GROWTH * self.assumed)
        return max(self.most_requests - requests, 1) * each


class Budget:
    """Safe to share by threads."""

    def __init__(self, plan: Plan, store: Store, cap: float | None) -> None:
        self.cap = cap
        paying = [config for config in plan.configs if config.pays]
        self._accounts = {config.key: _new_account(config, plan.largest) for config in paying}
        self._spent: defaultdict[AttemptKey, float] = defaultdict(float)
        self._requests: Counter[AttemptKey] = Counter()
        self._live: dict[AttemptKey, None] = {}
        self._changed = threading.Condition()
        self._closed = False
        for config in paying:
            if config.price:
                store.reprice(config.key, config.price)
            for key, _, cost in store.requests(config.key):
                if plan.selects(Job(config, key)):
                    self.charge(key, cost)
            for key in store.scored(config.key).intersection(self._spent):
                self.leave(key, scored=True)

    def charge(self, key: AttemptKey, cost: float | None) -> None:
        account = self._accounts[key.solver]
        with self._changed:
            if cost is None:
                account.unknown += 1
            else:
                account.known += cost
                account.dearest = max(account.dearest or 0.0, cost)
            self._spent[key] += account.assumed if cost is None else cost
            self._requests[key] += 1
            self._changed.notify_all()

    def wait_to_spend(self, key: AttemptKey) -> bool:
        """Wait until the attempt may make a request. False if it never will in this run."""
        if self.cap is None:
            return True
        with self._changed:
            self._live.setdefault(key)
            while (verdict := self._may_spend(key)) is None:
                if not self._changed.wait(_LONGEST_STANDSTILL) and self._requests[key]:
                    return True
            return verdict

    def _may_spend(self, key: AttemptKey) -> bool | None:
        """None where that depends on how older attempts end."""
        left, account = self.left, self._accounts[key.solver]
        if left <= 0 or self._closed:
            return False
        live = list(self._live)
        older = live[: live.index(key)]
        # A request that starts under the cap is finished, so the last need not be covered.
        need = self._likely_rest(key) - account.assumed
        if not older:
            return bool(self._requests[key]) or not account.finished or round(left - need, 9) > 0
        has_no_clue = account.most_requests > 1 and account.dearest is None and not account.unknown
        if has_no_clue and any(other.solver == key.solver for other in older):
            return None
        return round(left - need - sum(map(self._likely_rest, older)), 9) > 0 or None

    def _likely_rest(self, key: AttemptKey) -> float:
        return self._accounts[key.solver].likely_rest(self._spent[key], self._requests[key])

    def leave(self, key: AttemptKey, *, scored: bool) -> None:
        """An attempt has ended, or will not start."""
        with self._changed:
            self._live.pop(key, None)
            self._requests.pop(key, None)
            spent = self._spent.pop(key, 0.0)
            if scored and key.solver in self._accounts:
                insort(self._accounts[key.solver].finished, spent)
            self._changed.notify_all()

    def close(self) -> None:
        """Let nobody wait any longer."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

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


def _new_account(config: SolverConfig, largest: int) -> _Account:
    """Its first guess is a token for each byte of the largest question, and a long reply."""
    rules = config.solver.rules
    prompt = LONG_HISTORY if rules and not rules.inline_tables else largest
    usage = Usage(prompt, config.solver.settings.get("max_tokens", LONG_REPLY))
    price = config.price or _DEAR
    return _Account(price.cost(usage), rules.max_turns if rules else 1)
