"""A semaphore with priorities, whose waiters can be called off."""

import contextlib
import itertools
import threading
from collections.abc import Iterator


class CalledOff(Exception):
    """The waiter no longer wants a slot."""


class Slots:
    """The lowest rank goes first, and among equals the first to ask."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: list[tuple[int, int]] = []
        self._arrivals = itertools.count()
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def hold(self, rank: int, called_off: threading.Event) -> Iterator[None]:
        """Whoever sets `called_off` must then call `wake`."""
        with self._changed:
            self._waiting.append(ticket := (rank, next(self._arrivals)))
            try:
                self._changed.wait_for(
                    lambda: called_off.is_set() or (self._free and ticket == min(self._waiting))
                )
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()
            if called_off.is_set():
                raise CalledOff
            self._free -= 1
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()

    def wanted(self, rank: int) -> bool:
        """Whether somebody waits who would go before a new waiter of this rank."""
        with self._changed:
            return any(waiting <= rank for waiting, _ in self._waiting)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()
