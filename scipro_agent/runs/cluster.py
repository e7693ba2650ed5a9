"""Attempts as tasks of a Dask cluster.

Dask schedules them. The cap, the saved steps and the truth stay on the client, which a task calls
through a queue on the scheduler. A task that runs again therefore resumes from its saved steps.
"""

import asyncio
import importlib.metadata
import ipaddress
import logging
import pickle
import socket
import sys
import sysconfig
import threading
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import Any, cast
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import cloudpickle
import psutil
from distributed import Client, Future, KilledWorker, Queue, Security, get_client, get_worker, rpc
from distributed.versions import VersionMismatchWarning

from scipro_agent.episode import Stopped
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.executor import LocalExecutor, Say
from scipro_agent.runs.ledger import AttemptRecorder
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers.agent import AgentSolver
from scipro_agent.solvers.programs import BaselineSolver, baseline
from scipro_agent.solvers.protocol import Recorder, Solver
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Outcome

CONNECT_SECONDS = 10.0
WITHOUT_WORKERS_SECONDS = 60.0
WATCH_SECONDS = 0.5
MOST_TRIES = 3
_VERSIONS = {
    "Python": partial(sysconfig.get_python_version),
    "scipro-agent": partial(importlib.metadata.version, "scipro-agent"),
}


@dataclass(frozen=True)
class Order:
    """All that a worker needs for one run."""

    client: str
    work: bytes
    """The solvers and the settings, pickled."""

    @property
    def queue(self) -> str:
        return f"scipro-calls-{self.client}"


# On the client


class ClusterExecutor:
    def __init__(self, solvers: Sequence[Solver], settings: Settings, say: Say) -> None:
        self._solvers, self._settings, self._say = list(solvers), settings, say
        self._checks: dict[str, Future[Any]] = {}
        self._fit: dict[str, dict[str, Any]] = {}
        self._unfit: set[str] = set()
        self._threads: dict[str, int] = {}
        self._inboxes: dict[str, SimpleQueue[Any]] = {}
        self._numbers = count()
        self._failure = ""
        self._stopping = False
        work = _pickled(solvers, settings)
        with ExitStack() as opened:
            self._client = opened.enter_context(_connect(settings))
            self._order = Order(self._client.id, work)
            self._calls = Queue(self._order.queue, self._client)
            opened.callback(self._calls.close)
            # A cluster that a program manages may start its first worker only once it has tasks.
            self._may_scale = bool(self._client.get_metadata(["cluster-manager-info"], None))
            self._check_present_workers()
            self._opened = opened.pop_all()
        for loop in (self._deliver_calls, self._watch_workers):
            threading.Thread(target=self._until_lost, args=(loop,), daemon=True).start()

    @property
    def slots(self) -> int:
        """Twice what runs at once, so that Dask sees a backlog and an adaptive cluster grows."""
        most = self._settings.concurrency
        usable = (min(n, most) for worker, n in self._threads.items() if worker not in self._unfit)
        return max(2 * sum(usable), most)

    @property
    def cores(self) -> int:
        return max(len(self._threads), 1)

    @property
    def details(self) -> dict[str, Any]:
        """Where the workers differ, each of their values is listed."""
        told = list(self._fit.copy().values())
        names = {"sandbox", "image"}.intersection(*told) if told else ()
        listed = {name: ", ".join(sorted({each[name] for each in told})) for name in names}
        return listed | {"workers": len(told)}

    def attempt(
        self, solver: Solver, problem: Problem, recorder: AttemptRecorder
    ) -> Outcome | None:
        reason, number = "", next(self._numbers)
        for _ in range(MOST_TRIES):
            name = f"{solver.name.replace('-', '_')}-{uuid.uuid4().hex}"
            self._inboxes[name] = SimpleQueue()
            try:
                future = self._submit(name, self._solvers.index(solver), problem.key, number)
                self._serve(self._inboxes[name], problem, recorder)
                return cast(Outcome | None, future.result())
            except KilledWorker:
                reason = "its workers died each time that Dask ran it"
                break
            except Exception as error:
                if self._failure or self._stopping:
                    raise InfrastructureError(self._failure or "the run was stopped") from None
                reason = f"its worker failed: {error}"
                time.sleep(2 * WATCH_SECONDS)  # For an unfit worker to be found out.
            finally:
                del self._inboxes[name]
                recorder.record(None, None)  # A request that is still out may have been billed.
        return Outcome("error", "machine_fault", reason=reason)

    def _submit(self, name: str, solver: int, problem: str, number: int) -> "Future[Any]":
        present = self._threads.keys()
        while (is_mixed := bool(present & self._unfit)) and not present & self._fit.keys():
            if self._failure or self._stopping:
                raise Stopped("the run was stopped")
            time.sleep(WATCH_SECONDS)
            present = self._threads.keys()
        workers = list(present & self._fit.keys()) if is_mixed else None
        arguments = self._order, name, solver, problem
        # The oldest first, as the cap has it.
        future: Future[Any] = self._client.submit(
            _attempt, *arguments, key=name, priority=-number, workers=workers
        )
        inbox = self._inboxes[name]
        future.add_done_callback(lambda _: inbox.put(None))
        return future

    def _serve(self, inbox: SimpleQueue[Any], problem: Problem, recorder: AttemptRecorder) -> None:
        """Answer a task's calls until it ends. Only its latest run is heard."""
        replies: dict[str, Queue] = {}
        try:
            while call := inbox.get():
                sender, method, arguments = call
                if sender not in replies:
                    replies[latest := sender] = Queue(sender, self._client)
                    recorder.record(None, None)
                try:
                    if sender != latest:
                        raise Stopped("Dask has run the task again elsewhere")
                    result = (
                        problem if method == "problem" else getattr(recorder, method)(*arguments)
                    )
                except (InfrastructureError, UsageError) as error:
                    result = error
                replies[sender].put(pickle.dumps(result))
            if self._failure:
                raise InfrastructureError(self._failure)
        finally:
            for queue in replies.values():
                with suppress(Exception):
                    queue.close()

    def _deliver_calls(self) -> None:
        while True:
            name, *call = pickle.loads(self._calls.get())
            if inbox := self._inboxes.get(name):
                inbox.put(call)

    def _watch_workers(self) -> None:
        last_usable = time.monotonic()
        while not self._stopping:
            for refusal in self._check_workers():
                self._say(f"{refusal} It is left out.")
            if self._threads.keys() - self._unfit or (self._may_scale and not self._threads):
                last_usable = time.monotonic()
            elif time.monotonic() - last_usable > WITHOUT_WORKERS_SECONDS:
                self._fail(f"the cluster had no usable worker for {WITHOUT_WORKERS_SECONDS:g} s")
                return
            time.sleep(WATCH_SECONDS)

    def _until_lost(self, loop: Any) -> None:
        try:
            loop()
        except BaseException:
            self._fail("the scheduler was lost")

    def _fail(self, reason: str) -> None:
        self._failure = self._failure or reason
        for inbox in self._inboxes.copy().values():
            inbox.put(None)

    def _check_present_workers(self) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        while True:
            for refusal in self._check_workers():
                raise UsageError(refusal)
            if not self._checks and (self._threads or self._may_scale):
                break
            if not self._threads and time.monotonic() > deadline:
                raise UsageError(
                    f"The scheduler has no worker after {CONNECT_SECONDS:g} s. Start one with: "
                    f"dask worker {self._settings.scheduler} --nthreads 8"
                )
            time.sleep(0.05)
        at_once = sum(min(n, self._settings.concurrency) for n in self._threads.values())
        self._say(
            f"Workers: {len(self._threads)}, with threads for {at_once} attempts at once."
            if self._threads
            else "The cluster has no worker yet. Waiting for it to start one."
        )

    def _check_workers(self) -> Iterator[str]:
        """Start the check of each worker that has joined, and yield why any is unfit."""
        self._threads = self._client.nthreads(callback_timeout=WITHOUT_WORKERS_SECONDS)
        for worker in self._threads.keys() - {*self._checks, *self._fit, *self._unfit}:
            if flaw := self._other_version(worker):
                self._unfit.add(worker)
                yield f"The worker at {worker} cannot take part. {flaw}"
                continue
            key = f"check-{uuid.uuid4().hex}"
            self._checks[worker] = self._client.submit(
                _check, self._order, key=key, workers=[worker], priority=1
            )
        for worker, check in list(self._checks.items()):
            if worker not in self._threads:
                self._checks.pop(worker).cancel()
            elif check.done():
                try:
                    self._fit[worker] = self._checks.pop(worker).result()
                except Exception as error:
                    self._unfit.add(worker)
                    yield f"The worker at {worker} cannot take part. {error}"

    def _other_version(self, worker: str) -> str:
        """Asked in the standard library's terms: a task that it cannot unpickle ends a worker."""
        for name, ask in _VERSIONS.items():
            told = self._client.run(ask, workers=[worker], on_error="return").get(worker)
            if isinstance(told, ImportError):
                return f"It lacks {name}. Install it there."
            if isinstance(told, str) and told != ask():
                return f"It has {name} {told}, and the client {ask()}. Install the same."
        return ""

    def close(self) -> None:
        """While replies are on their way, the connection stays open until the second call."""
        was_stopping, self._stopping = self._stopping, True
        if not (was_stopping or self._failure):
            with suppress(Exception):
                self._client.run(
                    _stop, self._client.id, on_error="ignore", callback_timeout=CONNECT_SECONDS
                )
        if was_stopping or not self._inboxes:
            self._fail("the run was stopped")
            with suppress(Exception):
                self._opened.close()


def _pickled(solvers: Sequence[Solver], settings: Settings) -> bytes:
    for solver in solvers:
        module = (
            getattr(solver.function, "__module__", "") if isinstance(solver, AgentSolver) else ""
        )
        if module.startswith("scipro_user_agent_"):  # It was loaded from a file that workers lack.
            cloudpickle.register_pickle_by_value(sys.modules[module])
    needed = settings.model_dump(include={"concurrency", "sandbox"})
    clear = None if settings.no_tls else _own_addresses()
    try:
        return bytes(cloudpickle.dumps((list(solvers), Settings(**needed), clear)))
    except Exception as error:
        raise UsageError(f"A function cannot be sent to the workers: {error}.") from None


def _own_addresses() -> set[str]:
    return {each.address for found in psutil.net_if_addrs().values() for each in found}


def _is_in_the_clear(address: str, own: set[str]) -> bool:
    """Whether what goes to this address leaves the client's machine unencrypted."""
    scheme, _, place = address.rpartition("://")
    if scheme in ("tls", "wss", "inproc"):
        return False
    host = urlsplit(f"//{place}").hostname or "localhost"
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = host in ("localhost", socket.gethostname())
    return not (is_loopback or host in own)


_NEEDS_TLS = (
    "Questions and replies would travel to another machine in the clear. Use tls:// (see "
    "docs/cluster.md), or --no-tls on a network that you trust."
)


@contextmanager
def _connect(settings: Settings) -> Iterator[Client]:
    address = (settings.scheduler or "").strip()
    form = "--scheduler takes the address that `dask scheduler` prints, such as tls://10.0.0.5:8786"
    with ExitStack() as stack:
        # Dask logs a traceback for each broken connection, where the run says one sentence.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        # Given no address, Dask would start a cluster of its own.
        if not address:
            raise UsageError(f"{form}.")
        try:
            if not settings.no_tls and _is_in_the_clear(address, _own_addresses()):
                raise UsageError(_NEEDS_TLS)
            # On a thread, since a notebook's own has an event loop running.
            with ThreadPoolExecutor(1) as thread:
                greeting = asyncio.wait_for(_greet(address), CONNECT_SECONDS)
                thread.submit(asyncio.run, greeting).result()
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = Client(
                    address, timeout=CONNECT_SECONDS, set_as_default=False, name="scipro"
                )
        except UsageError:
            raise
        except OSError:
            raise UsageError(
                f"No Dask scheduler answered at {address} within {CONNECT_SECONDS:g} s. {form}."
            ) from None
        except Exception as error:
            raise UsageError(f"Cannot connect to {address}: {error}. {form}.") from None
        stack.enter_context(suppress(TimeoutError))
        stack.callback(client.close, timeout=CONNECT_SECONDS)
        yield client


async def _greet(address: str) -> None:
    """A Client would wait for ever on a port that is open and silent, as a stale tunnel's is."""
    async with rpc(address, connection_args=Security().get_connection_args("client")) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"it is a {kind}")


# On a worker

_runs: dict[tuple[str, str], "_WorkerRun"] = {}
_runs_lock = threading.Lock()


class _WorkerRun:
    """One worker's part in one run. It ends its sandboxes when the client stops or dies."""

    def __init__(self, order: Order) -> None:
        self.solvers, settings, client_addresses = pickle.loads(order.work)
        if client_addresses and _is_in_the_clear(get_worker().address, client_addresses):
            raise UsageError(_NEEDS_TLS)
        for solver in self.solvers:
            if isinstance(solver, BaselineSolver) and baseline(solver.name) != solver.program:
                raise UsageError(
                    f"Its {solver.name} is not the client's. Install the same version."
                )
        self.client = get_client()
        self.calls = Queue(order.queue, self.client)
        self.executor = LocalExecutor(self.solvers, settings, lambda line: None)
        self.places = threading.Semaphore(settings.concurrency)
        self.problems: WeakValueDictionary[str, Problem] = WeakValueDictionary()
        self.listening: set[Queue] = set()
        self.is_abandoned = False
        key = order.client, get_worker().address
        threading.Thread(target=self._watch, args=key, daemon=True).start()

    def _watch(self, client: str, worker: str) -> None:
        with suppress(Exception):
            while self.client.run_on_scheduler(_is_connected, client):
                time.sleep(2 * WATCH_SECONDS)
        self.is_abandoned = True
        self.executor.close()
        del _runs[client, worker]
        with suppress(Exception):
            for replies in self.listening.copy():
                replies.put(pickle.dumps(Stopped("the client has gone")))
            self.calls.close()


class _RemoteRecorder:
    """A Recorder whose every call returns once the client has done it."""

    def __init__(self, run: _WorkerRun, task: str, replies: Queue) -> None:
        self._run, self._task, self._replies = run, task, replies

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> Any:
        if self._run.is_abandoned:
            raise Stopped("the client has gone")
        self._run.calls.put(pickle.dumps((self._task, self._replies.name, method, arguments)))
        if isinstance(result := pickle.loads(self._replies.get()), Exception):
            raise result
        return result


def _worker_run(order: Order) -> _WorkerRun:
    """Making one is the worker's check. Several workers may share a process."""
    with _runs_lock:
        if (key := (order.client, get_worker().address)) not in _runs:
            _runs[key] = _WorkerRun(order)
        return _runs[key]


def _check(order: Order) -> dict[str, Any]:
    return _worker_run(order).executor.details


def _attempt(order: Order, task: str, solver: int, key: str) -> Outcome | None:
    run = _worker_run(order)
    with run.places:
        run.listening.add(replies := Queue(f"scipro-replies-{uuid.uuid4().hex}", run.client))
        try:
            recorder = _RemoteRecorder(run, task, replies)
            problem = run.problems.get(key) or run.problems.setdefault(key, recorder.problem())
            return run.executor.attempt(run.solvers[solver], problem, cast(Recorder, recorder))
        finally:
            run.listening.discard(replies)
            replies.close()


async def _stop(client: str) -> None:
    for (owner, _), run in _runs.copy().items():
        if owner == client:
            await asyncio.to_thread(run.executor.close)


def _is_connected(client: str, dask_scheduler: Any) -> bool:
    return client in dask_scheduler.clients
