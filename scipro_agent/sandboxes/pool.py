"""Fresh sandboxes on demand, no more of them than the machine can carry."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Self

from scipro_agent.sandboxes.backend import Backend, Capacity
from scipro_agent.sandboxes.lease import Lease
from scipro_agent.sandboxes.protocol import Limits, SandboxFault
from scipro_agent.sandboxes.slots import Slots

_DEFAULT_LIMITS = Limits()


def room(capacity: Capacity, limits: Limits = _DEFAULT_LIMITS) -> tuple[int, int]:
    """How many sandboxes may live at once, each with its full memory, and how many may compute."""
    return max(capacity.memory_mb // limits.memory_mb, 1), max(capacity.cores // limits.cpus, 1)


class Pool:
    """Thread-safe. A thread should hold one lease at a time: a second may have to wait for it."""

    def __init__(self, backend: Backend, limits: Limits = _DEFAULT_LIMITS) -> None:
        self.backend = backend
        self.limits = limits
        self._places, self._cores = map(Slots, room(backend.capacity(), limits))
        self._leases: set[Lease] = set()
        self._closed = False
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def lease(self, files: Mapping[str, bytes]) -> Iterator[Lease]:
        """A new sandbox with these files in its working directory. Neither entry nor exit waits."""
        for name in map(PurePosixPath, files):
            if name.is_absolute() or ".." in name.parts or not name.name:
                raise ValueError(f"{name} is not inside the working directory")
        lease = Lease(self.backend, self.limits, self._cores, self._places)
        with self._changed:
            if self._closed:
                raise SandboxFault("The sandbox was closed.")
            threading.Thread(target=self._keep, args=(lease, dict(files)), daemon=True).start()
            self._leases.add(lease)
        try:
            yield lease
        finally:
            lease.release()

    def close(self) -> None:
        """End every sandbox and wait until all are gone. Running cells raise SandboxFault."""
        with self._changed:
            self._closed = True
            for lease in self._leases:
                lease.release()
            self._changed.wait_for(lambda: not self._leases)

    def _keep(self, lease: Lease, files: Mapping[str, bytes]) -> None:
        try:
            lease.live(files)
        finally:
            with self._changed:
                self._leases.discard(lease)
                self._changed.notify_all()
