"""The one retry policy, and a limit on requests at once that follows what the provider allows."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scipro_agent.providers.errors import Fatal, ProviderError, RateLimited, TimedOut, Transient
from scipro_agent.providers.faults import refuse_if_cut
from scipro_agent.providers.protocol import Conversation, Json, Meter, Provider, Reply

MOST_TRIES = 8
MOST_BILLED_TRIES = 5
MOST_LOST_TURNS = 30
FIRST_DELAY = 0.5
LONGEST_RETRY_AFTER = 900.0


class Caller:
    """One for each model, shared by threads."""

    def __init__(self, provider: Provider, concurrency: int) -> None:
        self._provider = provider
        self._gate = _Gate(concurrency)

    @property
    def concurrency(self) -> int:
        """How many requests may be in flight at present."""
        return int(self._gate.limit)

    def ask(self, conversation: Conversation, meter: Meter) -> tuple[Reply, float]:
        """The reply, and the seconds that the successful request alone took."""
        request = self._provider.build(conversation)
        tries = _Tries(self._gate.served)
        while True:
            try:
                with self._gate.slot():
                    return self._try(conversation, request, meter)
            except Transient as error:
                failure = error
            meter.retrying(str(failure), tries.delay_after(failure, self._gate.served))

    def _try(self, conversation: Conversation, request: Json, meter: Meter) -> tuple[Reply, float]:
        meter.before_request()
        start = time.monotonic()
        try:
            reply = self._provider.parse(request, self._provider.send(request))
            refuse_if_cut(self._provider.model, conversation, reply)
        except ProviderError as error:
            if error.billed:
                meter.record(error.usage, time.monotonic() - start)
            raise
        except Exception:
            # A fault of our own, after the request may have left.
            meter.record(None, time.monotonic() - start)
            raise
        seconds = time.monotonic() - start
        meter.record(reply.usage, seconds)
        return reply, seconds


@dataclass
class _Tries:
    """The failures of one request."""

    served: int
    """How many requests had been answered, for the whole model, when this one last failed."""
    failed: int = 0
    billed: int = 0
    lost_turns: int = 0

    def delay_after(self, error: Transient, served: int) -> float:
        """How long to wait before the next try. Raises if there is to be none."""
        others_served, self.served = served > self.served, served
        # While others get through, a 429 means that it was not our turn, not that all is lost.
        if isinstance(error, RateLimited) and others_served and self.lost_turns < MOST_LOST_TURNS:
            self.lost_turns += 1
        else:
            self.failed += 1
        self.billed += error.billed and not isinstance(error, RateLimited)
        if (error.retry_after or 0) > LONGEST_RETRY_AFTER:
            raise Fatal(
                f"{error} The server asks for a wait of {(error.retry_after or 0) / 60:.0f} "
                "minutes. Run the same command again after that."
            )
        if self.failed >= MOST_TRIES or self.billed >= MOST_BILLED_TRIES:
            raise error
        delay = error.retry_after
        if delay is None:
            delay = FIRST_DELAY * 2.0 ** max(0, self.failed - 1)
        # Jitter keeps requests that failed together from coming back together.
        return delay * random.uniform(1, 1.25)


class _Gate:
    """Halves its limit on a 429 or a timeout, and adds one for each round of replies, like TCP."""

    def __init__(self, most: int) -> None:
        self.limit = self._most = float(most)
        self.served = 0
        self._in_flight = 0
        self._cuts = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._in_flight < int(self.limit))
            self._in_flight += 1
            cuts = self._cuts
        try:
            yield
        except (RateLimited, TimedOut):
            with self._changed:
                # Requests that were sent together and refused together are one signal.
                if cuts == self._cuts:
                    self.limit = max(1.0, self.limit / 2)
                    self._cuts += 1
            raise
        else:
            with self._changed:
                self.served += 1
                self.limit = min(self._most, self.limit + 1 / self.limit)
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()
