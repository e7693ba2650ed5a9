"""The Executor whose attempts run on workers, and are done again if a worker is lost."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import cloudpickle

from scipro_agent.errors import UsageError
from scipro_agent.providers.protocol import Meter, Usage
from scipro_agent.runs.cluster.fleet import Fleet
from scipro_agent.runs.cluster.link import Failed, Lost
from scipro_agent.runs.cluster.messages import Attempt, Prepare
from scipro_agent.runs.cluster.scheduler import connect
from scipro_agent.runs.executor import Say
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers.protocol import Solver
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Outcome, Transcript

MOST_LOSSES = 3
"""An attempt may be what ends its workers, and each try may be paid for."""


class ClusterExecutor:
    def __init__(self, solvers: Sequence[Solver], settings: Settings, say: Say) -> None:
        self._solvers = list(solvers)
        self._stopped = self._hung_up = False
        order = _order(solvers, settings)
        with ExitStack() as opened:
            self._fleet = Fleet(opened.enter_context(connect(settings.scheduler or "")), order, say)
            opened.callback(self._fleet.cut)
            try:
                self._fleet.muster()
            except BaseException:
                self._fleet.stop()
                raise
            self._opened = opened.pop_all()

    @property
    def slots(self) -> int:
        return self._fleet.room("slots")

    @property
    def cores(self) -> int:
        return self._fleet.room("cores")

    @property
    def details(self) -> dict[str, Any]:
        """Where the workers differ, each of their values is listed."""
        told = [capacity.details for capacity in self._fleet.served]
        listed = {name: ", ".join(sorted({each[name] for each in told})) for name in told[0]}
        return listed | {"workers": len(told)}

    def attempt(self, solver: Solver, problem: Problem, meter: Meter) -> Outcome | None:
        request = Attempt(self._solvers.index(solver), problem)
        for _ in range(MOST_LOSSES):
            watched = _WatchedMeter(meter)
            with self._fleet.seat("cores" if solver.mode == "baseline" else "slots") as link:
                try:
                    outcome: Outcome | None = link.ask(request, watched)
                except Lost:
                    # When we hang up, the runner has written off what was still on its way.
                    if not self._hung_up:
                        watched.write_off()
                    continue
                except Failed as error:
                    return Outcome("error", Transcript(), reason=str(error))
            return outcome
        return Outcome("error", Transcript(), reason=f"it lost its worker {MOST_LOSSES} times")

    def close(self) -> None:
        """While replies are on their way, the lines stay open until the second call."""
        stopped_before, self._stopped = self._stopped, True
        if not stopped_before:
            self._fleet.stop()
        if stopped_before or not self._fleet.is_busy:
            self._hung_up = True
            self._opened.close()


class _WatchedMeter:
    """Knows whether a request is out, since one on a lost worker may still have been billed."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._sent: float | None = None

    def before_request(self) -> None:
        self._meter.before_request()
        self._sent = time.monotonic()

    def record(self, usage: Usage | None, seconds: float) -> None:
        self._sent = None
        self._meter.record(usage, seconds)

    def retrying(self, reason: str, delay: float) -> None:
        self._sent = None
        self._meter.retrying(reason, delay)

    def write_off(self) -> None:
        if self._sent is not None:
            self.record(None, time.monotonic() - self._sent)


def _order(solvers: Sequence[Solver], settings: Settings) -> Prepare:
    needed = Settings(**settings.model_dump(exclude={"out", "scheduler"}))
    try:
        return Prepare(cloudpickle.dumps(([(s, s.settings) for s in solvers], needed)))
    except Exception as error:
        raise UsageError(f"A function cannot be sent to the workers: {error}.") from None
