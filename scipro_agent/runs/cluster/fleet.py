"""The workers of a run as they come and go, and which of them has room."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Literal

from distributed import Client

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.cluster.link import Failed, Link, Lost
from scipro_agent.runs.cluster.messages import Capacity, Prepare, Stop
from scipro_agent.runs.cluster.scheduler import workers_of
from scipro_agent.runs.executor import Say

Lane = Literal["slots", "cores"]

ROLL_CALL_SECONDS = 0.5
FIRST_WORKER_SECONDS = 10.0
NO_WORKER_SECONDS = 60.0
STOP_SECONDS = 15.0


@dataclass(eq=False)
class _Member:
    link: Link
    capacity: Capacity | None = None
    refusal: str = ""
    busy: Counter[Lane] = field(default_factory=Counter)

    @property
    def is_preparing(self) -> bool:
        return not (self.capacity or self.refusal)

    def room(self, lane: Lane) -> int:
        return getattr(self.capacity, lane) if self.capacity and not self.link.is_cut else 0

    def free(self, lane: Lane) -> int:
        return self.room(lane) - self.busy[lane]


class Fleet:
    """Safe to share by threads."""

    def __init__(self, client: Client, order: Prepare, say: Say) -> None:
        self.served: list[Capacity] = []
        """Of every worker that has been ready, lost ones too."""
        self._client, self._order, self._say = client, order, say
        self._members: dict[str, _Member] = {}
        self._changed = threading.Condition()
        self._started = False
        self._end = ""
        self._last_manned = time.monotonic()

    def muster(self) -> None:
        """Wait until every worker that is there now is ready. Raises UsageError if one is not."""
        threading.Thread(target=self._call_the_roll, daemon=True).start()
        with self._changed:
            self._changed.wait_for(lambda: self._members or self._end)
            first = list(self._members.values())
            while not self._end and (any(m.is_preparing for m in first) or not self.room("slots")):
                self._refuse_any_unfit()
                self._changed.wait()
            self._refuse_any_unfit()
            if self._end:
                raise UsageError(self._end)
            self._started = True
            self._say(f"Workers: {len(self._ready())}. Attempts at once: {self.room('slots')}.")

    def room(self, lane: Lane) -> int:
        return sum(member.room(lane) for member in self._ready())

    @contextmanager
    def seat(self, lane: Lane) -> Iterator[Link]:
        """A place on the worker with most room. Raises InfrastructureError if none will come."""
        with self._changed:
            self._changed.wait_for(lambda: self._end or any(m.free(lane) for m in self._ready()))
            if self._end:
                raise InfrastructureError(self._end)
            member = max(self._ready(), key=lambda member: member.free(lane))
            member.busy[lane] += 1
        try:
            yield member.link
        finally:
            with self._changed:
                member.busy[lane] -= 1
                self._changed.notify_all()

    @property
    def is_busy(self) -> bool:
        return any(member.busy.total() for member in self._ready())

    def stop(self) -> None:
        """Give out no more seats, and wait until the workers have ended all code."""
        self._finish("the run was stopped")
        stops = [threading.Thread(target=_stop, args=[m.link], daemon=True) for m in self._ready()]
        for thread in stops:
            thread.start()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in stops:
            thread.join(deadline - time.monotonic())

    def cut(self) -> None:
        for member in list(self._members.values()):
            member.link.cut()

    def _ready(self) -> list[_Member]:
        return [member for member in list(self._members.values()) if member.room("slots")]

    def _refuse_any_unfit(self) -> None:
        for address, member in self._members.items():
            if member.refusal:
                raise UsageError(f"The worker {address} cannot take this run. {member.refusal}")

    def _finish(self, reason: str) -> None:
        with self._changed:
            self._end = self._end or reason
            self._changed.notify_all()

    def _call_the_roll(self) -> None:
        while not self._end:
            if (present := workers_of(self._client)) is None:
                self._finish("the connection to the scheduler was lost")
                self.cut()
                return
            with self._changed:
                if not self._end:
                    self._update(present)
                    self._check_manned()
                self._changed.notify_all()
            time.sleep(ROLL_CALL_SECONDS)

    def _update(self, present: set[str]) -> None:
        for address, member in list(self._members.items()):
            if address not in present or (member.capacity and member.link.is_cut):
                self._members.pop(address).link.cut()
                if member.capacity:
                    self._say(f"Lost the worker {address}. What it was doing is done again.")
        for address in present - self._members.keys():
            member = self._members[address] = _Member(Link(self._client, address))
            threading.Thread(target=self._enlist, args=[member], daemon=True).start()

    def _check_manned(self) -> None:
        if self._ready() or any(member.is_preparing for member in self._members.values()):
            self._last_manned = time.monotonic()
        waited = time.monotonic() - self._last_manned
        if self._started and waited > NO_WORKER_SECONDS:
            self._finish(f"the cluster has had no usable worker for {NO_WORKER_SECONDS:g} s")
        if not self._started and waited > FIRST_WORKER_SECONDS:
            self._finish(
                "The scheduler has no workers. Start them with `dask worker ADDRESS`, or wait "
                "until their jobs have left the queue."
            )

    def _enlist(self, member: _Member) -> None:
        link = member.link
        voice = SimpleNamespace(say=lambda message: self._say(f"{link.address}: {message}"))
        try:
            link.open()
            self._admit(member, link.ask(self._order, voice))
        except Failed as error:
            self._turn_away(member, str(error))
        except Lost:
            # One that died is soon off the roll, and then this refusal counts for nothing.
            time.sleep(4 * ROLL_CALL_SECONDS)
            self._turn_away(member, "The scheduler cannot reach it. Check its --interface.")

    def _admit(self, member: _Member, capacity: Capacity) -> None:
        with self._changed:
            member.capacity = capacity
            self.served.append(capacity)
            if self._started:
                self._say(f"The worker {member.link.address} has joined.")
            self._changed.notify_all()

    def _turn_away(self, member: _Member, refusal: str) -> None:
        with self._changed:
            member.refusal = refusal
            member.link.cut()
            if self._started and not self._end and member in self._members.values():
                self._say(f"Not using the worker {member.link.address}. {refusal}")
            self._changed.notify_all()


def _stop(link: Link) -> None:
    with suppress(Failed, Lost):
        link.ask(Stop())
