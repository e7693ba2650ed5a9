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
    """The code's own time, without any wait for the sandbox or for a core."""
    images: tuple[bytes, ...] = ()
    """Plots as PNG, already within every provider's limits on size."""
    data: Any = None
    """The last value displayed as `application/json`: how a script returns a long answer."""


class SandboxKilled(Exception):
    """The solver's own code ended the sandbox or broke its stream."""


class SandboxFault(InfrastructureError):
    """The sandbox failed, and not by the solver's doing."""


class Sandbox(Protocol):
    def run(self, code: str, timeout: float) -> Cell:
        """Run a cell on the stateful kernel. Raises SandboxKilled or SandboxFault."""
        ...
