"""The client's line to one worker. It goes through the scheduler, so it needs no other port."""

import itertools
import pickle
import pkgutil
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from distributed import Client

from scipro_agent.runs.cluster import station
from scipro_agent.runs.cluster.messages import Call, Letter, Request, Result
from scipro_agent.version import VERSION

_numbers = itertools.count()


class Lost(Exception):
    """The worker can no longer be reached."""


class Failed(Exception):
    """The worker could not do what was asked, and says why."""


class Link:
    """Safe to share by threads. None of them waits on the network, so `cut` frees them all."""

    def __init__(self, client: Client, address: str) -> None:
        self.address = address
        self.is_cut = False
        self._client = client
        self._outbox: SimpleQueue[Letter | None] = SimpleQueue()
        self._inboxes: dict[int, SimpleQueue[Call | Result | None]] = {}
        self._lock = threading.Lock()

    def open(self) -> None:
        """Raises Failed or Lost."""
        try:
            self._check_python()
            self._check_version()
            self._run(station.open_station, self._client.id)
        except Failed:
            raise
        except OSError:
            raise Lost from None
        except Exception as error:
            raise Failed(f"{type(error).__name__}: {error}") from None
        for carry in (self._deliver, self._collect):
            threading.Thread(target=self._until_cut, args=[carry], daemon=True).start()

    def ask(self, request: Request, served_by: object = None) -> Any:
        """The worker's result. Its calls on the way go to the methods of `served_by`."""
        number = next(_numbers)
        with self._lock:
            if self.is_cut:
                raise Lost
            inbox = self._inboxes[number] = SimpleQueue()
        try:
            self._outbox.put((number, request))
            while isinstance(message := inbox.get(), Call):
                self._outbox.put((number, _serve(message, served_by)))
        finally:
            with self._lock:
                del self._inboxes[number]
        if message is None:
            raise Lost
        if message.failure is not None:
            raise Failed(message.failure)
        return message.value

    def cut(self) -> None:
        with self._lock:
            self.is_cut = True
            for inbox in self._inboxes.values():
                inbox.put(None)
        self._outbox.put(None)

    def _check_version(self) -> None:
        remedy = f"Install scipro-agent {VERSION} there, and restart the worker."
        try:
            version = self._look_up("scipro_agent.version:VERSION")
        except ImportError:
            raise Failed(f"It does not have scipro-agent. {remedy}") from None
        if version != VERSION:
            raise Failed(f"It has scipro-agent {version}. {remedy}")

    def _check_python(self) -> None:
        """A pickled function is bytecode, which would crash another version's interpreter."""
        theirs, ours = map(_python, (self._look_up("sys:hexversion"), sys.hexversion))
        if theirs != ours:
            raise Failed(f"It runs Python {theirs}. Start it with {ours}, which the client runs.")

    def _look_up(self, name: str) -> Any:
        """With a function of Python's own, since the worker may have none of ours."""
        return self._run(pkgutil.resolve_name, name)

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.run(function, *arguments, workers=[self.address])[self.address]

    def _until_cut(self, carry: Callable[[], None]) -> None:
        try:
            while not self.is_cut:
                carry()
        except Exception:
            self.cut()

    def _deliver(self) -> None:
        letters = [self._outbox.get()]
        letters += [self._outbox.get() for _ in range(self._outbox.qsize())]
        if not self.is_cut:
            self._run(station.deliver_letters, self._client.id, pickle.dumps(letters))

    def _collect(self) -> None:
        for number, message in pickle.loads(self._run(station.collect_letters, self._client.id)):
            if inbox := self._inboxes.get(number):
                inbox.put(message)


def _python(hexversion: int) -> str:
    return f"{hexversion >> 24}.{hexversion >> 16 & 0xFF}"


def _serve(call: Call, served_by: object) -> Result:
    try:
        getattr(served_by, call.method)(*call.arguments)
    except Exception as error:
        return Result(failure=str(error))
    return Result()
