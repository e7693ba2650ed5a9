"""All that passes between the client and a worker.

The client opens an exchange with a request. The worker then makes any number of `Call`s, waiting
for the `Result` of each, and ends the exchange with a `Result` of its own.
"""

from dataclasses import dataclass
from typing import Any

from scipro_agent.suites.question import Problem


@dataclass(frozen=True)
class Prepare:
    """Set up for the run. The result is a `Capacity`."""

    order: bytes
    """The solvers and the settings, pickled apart so that a failure to load them can be told."""


@dataclass(frozen=True)
class Attempt:
    """The result is an Outcome or None."""

    solver: int
    """Its place in the order."""
    problem: Problem


@dataclass(frozen=True)
class Stop:
    """End all code that is running. Replies that are on their way still come back."""


@dataclass(frozen=True)
class Call:
    """A method to call on the client: one of the attempt's Meter, or `say`."""

    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Result:
    value: Any = None
    failure: str | None = None


@dataclass(frozen=True)
class Capacity:
    slots: int
    cores: int
    details: dict[str, Any]


Request = Prepare | Attempt | Stop
Letter = tuple[int, Request | Call | Result]
"""A message, and the number of its exchange."""
