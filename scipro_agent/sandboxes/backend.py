"""What the pool needs of a back end: a bridge process at the other end of a byte stream."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from scipro_agent.sandboxes.protocol import Limits

Say = Callable[[str], None]

NOBODY = 65534
BRIDGE = ("-P", "-s", "-m", "scipro_sandbox")
"""The interpreter's arguments. One more follows: a folder for the kernel's sockets."""


@dataclass(frozen=True)
class MachineCapacity:
    """What the machine that runs the sandboxes has to spare."""

    cores: int
    memory_mb: int


class Process(Protocol):
    """A running bridge. Reading and writing raise TimeoutError, or OSError on a broken stream."""

    @property
    def rlimits(self) -> Mapping[str, int]:
        """Limits for the bridge to put on its kernel, where the back end has no cgroups."""
        ...

    def send(self, data: bytes, timeout: float) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Some bytes, possibly none. Raises EOFError at the stream's end."""
        ...

    def outside_cause(self, *, ended: bool) -> str | None:
        """Why the stream ended or fell silent, if that was not the doing of the code inside."""
        ...

    def hang_up(self) -> None:
        """Close the stream at once, from any thread. The bridge then leaves by itself."""
        ...

    def remove(self) -> None:
        """Hang up, and wait until nothing is left. Never raises."""
        ...


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def image(self) -> str:
        """An id of what the sandboxes are made from, for the record."""
        ...

    @property
    def isolated(self) -> bool:
        """Whether it keeps a cell from the host's files, processes and network."""
        ...

    def capacity(self, in_use_mb: int = 0) -> MachineCapacity:
        """What the machine has now for the sandboxes of a pool, which use `in_use_mb` of it."""
        ...

    def start(self, limits: Limits) -> Process:
        """Raises SandboxFault."""
        ...


def scratch_mb(limits: Limits) -> dict[str, int]:
    """The writable folders. The kernel's sockets are in /run, so a full /tmp spoils no restart."""
    return {"/data": limits.disk_mb, "/tmp": limits.disk_mb, "/dev/shm": 64, "/run": 16}


def environment(limits: Limits, scratch: str = "/tmp") -> dict[str, str]:
    """All the variables that a sandbox gets. None comes from the host."""
    return {
        "HOME": scratch,
        "TMPDIR": scratch,
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "MALLOC_ARENA_MAX": "1",
        "PYTHON_CPU_COUNT": str(limits.cpus),
        "OPENBLAS_NUM_THREADS": str(limits.cpus),
        "OMP_NUM_THREADS": str(limits.cpus),
    }
