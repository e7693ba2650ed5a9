"""Running blocking code that has to await things, inside a sample of Inspect's."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

import anyio

from scipro_agent.errors import InfrastructureError
from scipro_agent.sandboxes.protocol import SandboxKilled

T = TypeVar("T")


class Relay:
    """The work has a thread, and hands what it must await back to the sample's own coroutine.

    There Inspect's limits, transcript and cancellation act as they do on any solver. With
    `anyio.from_thread` its exceptions would pass through our solver, and be taken for faults.
    """

    def __init__(self) -> None:
        self._steps: SimpleQueue[Callable[[], Awaitable[Any]] | None] = SimpleQueue()
        self._results: SimpleQueue[Any] = SimpleQueue()

    async def run(self, work: Callable[[], T]) -> T:
        done: Future[T] = Future()
        threading.Thread(target=self._work, args=(work, done), daemon=True).start()
        try:
            while step := await off_loop(self._steps.get):
                try:
                    self._results.put(await step())
                except (InfrastructureError, SandboxKilled) as ours:
                    self._results.put(ours)
        finally:
            # Work that is cut short unwinds on this, which closes its sandbox.
            self._results.put(InfrastructureError("Inspect ended the sample"))
        return done.result()

    def wait_for(self, step: Callable[[], Awaitable[T]]) -> T:
        """Called by the work."""
        self._steps.put(step)
        result: T | Exception = self._results.get()
        if isinstance(result, Exception):
            raise result
        return result

    def _work(self, work: Callable[[], T], done: Future[T]) -> None:
        try:
            done.set_result(work())
        except BaseException as error:
            done.set_exception(error)
        self._steps.put(None)


async def off_loop(blocking: Callable[[], T]) -> T:
    """With a limiter of its own, since the shared one has 40 threads and Inspect needs them."""
    limiter = anyio.CapacityLimiter(1)
    return await anyio.to_thread.run_sync(blocking, abandon_on_cancel=True, limiter=limiter)
