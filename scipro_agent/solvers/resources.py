"""What solvers share on one machine: connections to models, sandboxes, processes for baselines."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from scipro_agent.episode import SandboxRules, Stopped
from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.catalog import connect
from scipro_agent.providers.protocol import Model
from scipro_agent.providers.retry import Caller
from scipro_agent.sandboxes.protocol import BackendName, Sandbox

if TYPE_CHECKING:
    from scipro_agent.sandboxes.pool import Pool

T = TypeVar("T")

# There is a process for every core, and with one thread each, sums run in a fixed order.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")}


class SandboxSource:
    """Leases from a pool, which start in the background once one has shown that they can.

    Until then they wait, since a request that comes before a broken sandbox costs money.
    """

    def __init__(self, pool: "Pool") -> None:
        self._pool, self.backend = pool, pool.backend
        self._first_start = threading.Lock()
        self._one_has_started = False

    @contextmanager
    def lease(self, files: Mapping[str, bytes], since: float) -> Iterator[Sandbox]:
        with self._pool.lease(files, since) as lease:
            with self._first_start:
                if not self._one_has_started:
                    lease.wait_for_start()
                    self._one_has_started = True
            yield lease


class Resources:
    """Safe to share by threads. Closing it ends whatever code is still running."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._callers: dict[Model, Caller] = {}
        self._sandboxes: dict[tuple[str, ...], SandboxSource] = {}
        self._processes: Any = None
        self._opened = ExitStack()
        self._closed = False
        self._lock = threading.Lock()
        self.speed: float | None = None

    def caller(self, model: Model) -> Caller:
        """Raises a UsageError if the model's key is missing."""
        with self._lock:
            if model not in self._callers:
                self._callers[model] = Caller(connect(model), self._concurrency)
            return self._callers[model]

    def open_sandboxes(
        self, name: BackendName, rules: SandboxRules, *, trusted: bool, say: Callable[[str], None]
    ) -> None:
        """Build the image if need be. `trusted` means that only our own baselines will run."""
        from scipro_agent.sandboxes.backends import choose_backend
        from scipro_agent.sandboxes.pool import Pool
        from scipro_agent.sandboxes.speed import machine_speed

        if rules.extra_packages in self._sandboxes:
            return
        backend = choose_backend(name, trusted=trusted, say=say, packages=rules.extra_packages)
        self.speed = self.speed or machine_speed()
        pool = self._opened.enter_context(Pool(backend, rules.limits, say=say))
        self._sandboxes[rules.extra_packages] = SandboxSource(pool)

    def sandboxes(self, rules: SandboxRules) -> SandboxSource:
        """Those that `open_sandboxes` got ready for these rules."""
        return self._sandboxes[rules.extra_packages]

    def in_process(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a function in another process, so that baselines use every core."""
        # `multiprocessing` would fork a process full of threads, or run the caller's script again.
        from loky import ProcessPoolExecutor

        with self._lock:
            if self._closed:
                raise Stopped("the run was stopped")
            processes = self._processes = self._processes or ProcessPoolExecutor(
                usable_cores(), timeout=10, initializer=_give_way, env=_ONE_THREAD
            )
        try:
            result: T = processes.submit(function, *arguments).result()
        except (BrokenExecutor, CancelledError, RuntimeError):
            with self._lock:
                if self._processes is processes:
                    self._processes = None
            raise InfrastructureError("the baseline's process ended") from None
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            processes, self._processes = self._processes, None
        if processes:
            processes.shutdown(kill_workers=True)
        self._opened.close()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _give_way() -> None:
    """A model's cells come before a baseline, and Ctrl-C is the harness's to handle."""
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
