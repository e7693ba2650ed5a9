"""How long a search may take."""

import time

SECONDS = 95.0
"""Of a sandbox cell's 120, which leaves room for a last fit."""


class Deadline:
    """In CPU time, so that a busy machine does not shorten the search."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    @property
    def left(self) -> float:
        return self._end - time.thread_time()

    @property
    def has_passed(self) -> bool:
        return self.left <= 0

    def share(self, fraction: float) -> "Deadline":
        """The moment when this fraction of the time that is left will have gone."""
        return Deadline(fraction * self.left)
