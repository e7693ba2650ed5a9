"""A worker's side of a run. The client calls the three coroutines through `Client.run`."""

import asyncio
import logging
import pickle
import threading
import time
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, cast

from distributed import Status, Worker

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.providers.protocol import Meter
from scipro_agent.runs.cluster.messages import (
    Attempt,
    Call,
    Capacity,
    Letter,
    Prepare,
    Request,
    Result,
    Stop,
)
from scipro_agent.runs.executor import LocalExecutor
from scipro_agent.solvers.on_host import BaselineSolver
from scipro_agent.solvers.programs import baseline
from scipro_agent.solvers.protocol import Solver
from scipro_agent.transcript import Outcome

POLL_SECONDS = 20.0
WATCH_SECONDS = 1.0
SETTLE_SECONDS = 1.0

_ENDING = (Status.closing, Status.closed, Status.failed)
_stations: dict[str, "Station"] = {}


async def open_station(client: str, dask_worker: Worker) -> None:
    logging.getLogger("distributed.worker").addFilter(_is_not_our_traffic)
    if earlier := _stations.get(_name(client, dask_worker)):
        earlier.watch.cancel()
    _stations[_name(client, dask_worker)] = Station(client, dask_worker)


async def deliver_letters(client: str, letters: bytes, dask_worker: Worker) -> None:
    for letter in pickle.loads(letters):
        _stations[_name(client, dask_worker)].receive(letter)


async def collect_letters(client: str, dask_worker: Worker) -> bytes:
    """Waits a while for the first, so that each reaches the client as it is written."""
    outbox, letters = _stations[_name(client, dask_worker)].outbox, []
    with suppress(TimeoutError):
        letters.append(await asyncio.wait_for(outbox.get(), POLL_SECONDS))
    return pickle.dumps(letters + [outbox.get_nowait() for _ in range(outbox.qsize())])


def _name(client: str, worker: Worker) -> str:
    """Several runs may share a worker, and several workers a process."""
    return f"{client} {worker.address}"


def _is_not_our_traffic(record: logging.LogRecord) -> bool:
    return record.args not in ((deliver_letters.__name__,), (collect_letters.__name__,))


class Station:
    """It lives on the worker's event loop, and serves each request on a thread of its own."""

    def __init__(self, client: str, worker: Worker) -> None:
        self.outbox: asyncio.Queue[Letter] = asyncio.Queue()
        self.watch = asyncio.create_task(self._watch(client))
        self._worker, self._loop = worker, asyncio.get_running_loop()
        self._results: dict[int, SimpleQueue[Result]] = {}
        self._executor: LocalExecutor | None = None
        self._stopped = self._abandoned = False
        self._stopping = threading.Lock()

    def receive(self, letter: Letter) -> None:
        match letter:
            case number, Result() as result if number in self._results:
                self._results[number].put(result)
            case number, Prepare() | Attempt() | Stop() as request:
                self._results[number] = SimpleQueue()
                threading.Thread(target=self._serve, args=(number, request), daemon=True).start()

    def call(self, number: int, method: str, *arguments: Any) -> None:
        """Returns when the client has done it, so a request is in the store before it is used."""
        self._post(number, Call(method, arguments))
        result = _NO_CLIENT if self._abandoned else self._results[number].get()
        if result.failure is not None:
            raise InfrastructureError(result.failure)

    def _post(self, number: int, message: Call | Result) -> None:
        if self._worker.status not in _ENDING:
            self._loop.call_soon_threadsafe(self.outbox.put_nowait, (number, message))

    def _serve(self, number: int, request: Request) -> None:
        try:
            result = Result(self._do(number, request))
        except (UsageError, InfrastructureError) as error:
            result = Result(failure=str(error))
        except BaseException as error:
            result = Result(failure=f"{type(error).__name__}: {error}")
        del self._results[number]
        self._post(number, result)

    def _do(self, number: int, request: Request) -> object:
        match request:
            case Prepare(order):
                return self._prepare(number, order)
            case Attempt():
                return self._attempt(number, request)
            case Stop():
                self._stop()
                return None

    def _prepare(self, number: int, order: bytes) -> Capacity:
        try:
            entered, settings = pickle.loads(order)
        except Exception as error:
            raise UsageError(
                f"It cannot load the solvers ({error}). Install there what a function imports."
            ) from None
        for solver, clients_settings in entered:
            _check_same(solver, clients_settings)
        self._solvers: list[Solver] = [solver for solver, _ in entered]
        self._executor = LocalExecutor(self._solvers, settings, partial(self.call, number, "say"))
        if self._stopped:
            self._stop()
        return Capacity(self._executor.slots, self._executor.cores, self._executor.details)

    def _attempt(self, number: int, request: Attempt) -> Outcome | None:
        assert self._executor
        solver, meter = self._solvers[request.solver], cast(Meter, _ClientsMeter(self, number))
        outcome = self._executor.attempt(solver, request.problem, meter)
        # When a batch system ends a job, a sandbox may die just before its worker does. That
        # would pass for the solver's doing, so a failure is told only by a worker that outlives it.
        if outcome and outcome.status != "answered" and solver.mode != "text":
            time.sleep(0 if self._stopped else SETTLE_SECONDS)
        return outcome

    def _stop(self) -> None:
        with self._stopping:
            self._stopped = True
            if self._executor:
                self._executor.close()

    async def _watch(self, client: str) -> None:
        """Clear up when the client has gone, however it went."""
        name = _name(client, self._worker)
        try:
            while self._worker.status not in _ENDING and not await self._has_left(client):
                await asyncio.sleep(WATCH_SECONDS)
        finally:
            if _stations.get(name) is self:
                del _stations[name]
            self._abandoned = True
            for results in list(self._results.values()):
                results.put(_NO_CLIENT)
            threading.Thread(target=self._stop, daemon=True).start()

    async def _has_left(self, client: str) -> bool:
        """By the scheduler's word, not by silence: a suspended client may come back."""
        try:
            events = await self._worker.scheduler.events(topic=client)
        except OSError:
            return False
        return bool(events) and events[-1][1].get("action") == "remove-client"


_NO_CLIENT = Result(failure="the client has gone")


class _ClientsMeter:
    """Each method is the same method of the attempt's Meter on the client."""

    def __init__(self, station: Station, number: int) -> None:
        self._call = partial(station.call, number)

    def __getattr__(self, method: str) -> partial[None]:
        return partial(self._call, method)


def _check_same(solver: Solver, clients_settings: dict[str, Any]) -> None:
    """An attempt is stored under the client's key, so it must mean the same here."""
    if isinstance(solver, BaselineSolver):
        solver = BaselineSolver(baseline(solver.name))
    if differing := [k for k, v in solver.settings.items() if clients_settings.get(k) != v]:
        raise UsageError(
            f"Its {solver.name} differs from the client's in: {', '.join(differing)}. "
            "Install the same scipro-agent on both, and restart the worker."
        )
