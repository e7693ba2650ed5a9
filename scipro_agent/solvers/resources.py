"""What solvers share on one machine: connections to models, sandboxes, processes for baselines."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Protocol

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.catalog import connect
from scipro_agent.providers.protocol import Conversation, Meter, Model, Reply
from scipro_agent.providers.retry import Caller
from scipro_agent.sandboxes.protocol import Limits, Sandbox
from scipro_agent.solvers.fitter import Fitter

if TYPE_CHECKING:
    from scipro_agent.sandboxes.backends import Backend


class Asker(Protocol):
    """Our own Caller, or another harness's model."""

    def ask(self, conversation: Conversation, meter: Meter) -> tuple[Reply, float]: ...


class Resources:
    """Safe to share by threads. Closing it ends whatever code is still running."""

    def __init__(self) -> None:
        self._callers: dict[str, Caller] = {}
        self._idle_fitters: list[Fitter] = []
        self._opened = ExitStack()
        self._closed = False
        self._lock = threading.Lock()
        self._first_start = threading.Lock()
        self._one_has_started = False

    def add_model(self, model: Model, concurrency: int) -> None:
        self._callers[model.spec] = Caller(connect(model), concurrency)

    def add_sandboxes(self, backend: "Backend", limits: Limits) -> None:
        from scipro_agent.sandboxes.pool import Pool

        self._pool = self._opened.enter_context(Pool(backend, limits))

    def caller(self, model: Model) -> Asker:
        return self._callers[model.spec]

    @contextmanager
    def sandbox(self, files: Mapping[str, bytes]) -> Iterator[Sandbox]:
        """It starts in the background, once one has shown that they can: requests cost money."""
        with ExitStack() as stack:
            with self._first_start:
                lease = stack.enter_context(self._pool.lease(files))
                if not self._one_has_started:
                    lease.wait_for_start()
                    self._one_has_started = True
            yield lease

    @contextmanager
    def fitter(self) -> Iterator[Fitter]:
        with self._lock:
            if self._closed:
                raise InfrastructureError("the run was stopped")
            if not self._idle_fitters:
                self._idle_fitters.append(Fitter())
                self._opened.callback(self._idle_fitters[0].close)
            fitter = self._idle_fitters.pop()
        try:
            yield fitter
        finally:
            if fitter.alive:
                self._idle_fitters.append(fitter)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._opened.close()
