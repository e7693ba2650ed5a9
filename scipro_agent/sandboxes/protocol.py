"""What a solver knows of a sandbox."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from scipro_agent.errors import InfrastructureError

BackendName = Literal["auto", "docker", "bubblewrap", "local"]
CellOutcome = Literal["ok", "raised", "interrupted", "restarted"]


@dataclass(frozen=True)
class Limits:
    """What one sandbox may use. These can change a score, so they are part of an attempt's key."""

    memory_mb: int = 2048
    cpus: int = 1
    processes: int = 128
    disk_mb: int = 256
    output_characters: int = 16_000


@dataclass(frozen=True)
class Cell:
    """One piece of code and what came of it."""

    code: str
    output: str
    """What the model is told: never empty, and saying so if it was cut, stopped or restarted."""
    outcome: CellOutcome
    seconds: float
    """The code's own time: what it computed, slept or blocked, without any wait for the machine."""
    images: tuple[bytes, ...] = ()
    """Plots as PNG, already within every provider's limits on size."""
    data: Any = None
    """The last value displayed as `application/json`: how a script returns a long answer."""
    timed_out: bool = False
    """Whether it reached its deadline, be it then interrupted or its kernel restarted."""
    restarted_before: bool = False
    """Whether the kernel had died since the cell before, so that this one ran on a new kernel."""
    traceback: str = ""
    """The part of `output`, just before the notes, that is a traceback."""
    notes: str = ""
    """The end of `output`: our remarks on plots, limits and restarts, one to a line."""


class SandboxKilled(Exception):
    """The solver's own code ended the sandbox or broke its stream."""


class SandboxFault(InfrastructureError):
    """The sandbox failed, and not by the solver's doing."""


class SandboxEvicted(SandboxFault):
    """The sandbox was ended to leave memory to older ones. Lease another and repeat its cells."""


class Sandbox(Protocol):
    def run(self, code: str, timeout: float) -> Cell:
        """Run a cell on the stateful kernel. Raises SandboxKilled or SandboxFault."""
        ...

    def read(self, name: str, limit: int) -> bytes | None:
        """Up to `limit + 1` bytes of a regular file in the working directory, or None without one.

        It runs no code and follows no link. Raises as `run` does.
        """
        ...
