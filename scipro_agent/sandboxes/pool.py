"""Fresh sandboxes on demand: each is started in the background, runs cells, and is removed."""

import contextlib
import copy
import dataclasses
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NoReturn, Self

from scipro_sandbox import wire

from scipro_agent.sandboxes.backend import Backend, Process, Say, scratch_mb
from scipro_agent.sandboxes.connection import BrokenStream, Connection, read_cell, read_content
from scipro_agent.sandboxes.protocol import Cell, Limits, SandboxFault, SandboxKilled
from scipro_agent.sandboxes.scheduler import FRESH_MB, SPARE, Allocation, CalledOff, Scheduler

# Imported in this order, but only while no cell is waiting and a core is free. A cell would have to
# wait for an import under way, so the slowest are kept for a model that is taking its time.
PRELOADS = ("numpy", "pandas", "scipy.optimize", "scipy.ndimage")
LATE_PRELOADS = ("scipy.signal", "matplotlib.pyplot")
LATE_SECONDS = 3.0

# The host counts turns and reads no clock, so being suspended costs it one turn at most.
TURN_SECONDS = 1.0
SILENCE_SECONDS = 30.0
"""How long a bridge that owes an answer may give no sign of life."""
STARVED_FACTOR, STARVED_SECONDS = 20, 120.0
"""A cell that is not given its due in so many times its limit, and so much more, is a fault."""

# Who gets a free core: a new cell, a start-up, then the long cell that has had the fewest turns.
_NEW_CELL, _START_UP, _LONG_CELL, _PRELOAD = 0, 1, 2, 2**62
_DEFAULT_LIMITS = Limits()
_CLOSED = "The sandbox was closed."


class Pool:
    """Thread-safe. A thread should hold one lease at a time: a second may have to wait for it.

    `warm` sandboxes are kept started ahead of need, and `say` is told when memory holds back work.
    """

    def __init__(
        self,
        backend: Backend,
        limits: Limits = _DEFAULT_LIMITS,
        *,
        say: Say = lambda _: None,
        warm: int = 0,
    ) -> None:
        self.backend = backend
        self.limits = limits
        self._scheduler = Scheduler(backend, limits, say)
        self._warm = warm
        self._spares: list[PooledSandbox] = []
        self._closed = False
        weakref.finalize(self, _release_all, self._spares)
        self._add_spares()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def lease(self, files: Mapping[str, bytes], since: float | None = None) -> "Lease":
        """A new sandbox with these files in its working directory. Only its use waits for room.

        After SandboxEvicted, pass the old lease's `since` to keep its place in the queue.
        """
        for name in files:
            _check_name(name)
        files_mb = -(-sum(map(len, files.values())) >> 20)
        with self._scheduler.changed:
            if self._closed:
                raise SandboxFault(_CLOSED)
            self._spares[:] = [spare for spare in self._spares if not spare.allocation.ended]
            is_usual = files_mb <= self._allowance_mb(0) and not self._scheduler.was_evicted(since)
            since = time.monotonic() if since is None else since
            sandbox = self._spares.pop(0) if self._spares and is_usual else None
            sandbox = sandbox or self._start(since, files_mb)
            sandbox.assign(dict(files), since, files_mb)
            self._add_spares()
        return Lease(self, sandbox)

    def close(self) -> None:
        """End every sandbox and wait until all are gone. Running cells raise SandboxFault."""
        with self._scheduler.changed:
            self._closed = True
            self._scheduler.end_all(SandboxFault(_CLOSED))

    def _add_spares(self) -> None:
        self._spares += [self._start(SPARE, 0) for _ in range(self._warm - len(self._spares))]

    def _start(self, since: float, files_mb: int) -> "PooledSandbox":
        # The files sit in memory, and must not eat into what the limits promise to the cells.
        limits = dataclasses.replace(
            self.limits,
            memory_mb=self.limits.memory_mb + self._allowance_mb(files_mb),
            disk_mb=self.limits.disk_mb + self._allowance_mb(files_mb),
        )
        return PooledSandbox(self.backend, limits, self._scheduler, since)

    def _allowance_mb(self, files_mb: int) -> int:
        """Rounded up, so that a sandbox started before its files are known has the same limits."""
        step = max(self.limits.disk_mb // 4, 1)
        return max(-(-files_mb // step), 1) * step


class Lease:
    """The use of one sandbox, until the lease is released, left as a context, or dropped."""

    def __init__(self, pool: Pool, sandbox: "PooledSandbox") -> None:
        self.since = sandbox.allocation.since
        self._pool = pool  # A pool lasts as long as any of its leases.
        self._sandbox = sandbox
        weakref.finalize(self, sandbox.release)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def wait_for_start(self) -> None:
        """Raises SandboxFault if the sandbox cannot start."""
        self._sandbox.wait_for_start()

    def run(self, code: str, timeout: float) -> Cell:
        return self._sandbox.run(code, timeout)

    def read(self, name: str, limit: int) -> bytes | None:
        _check_name(name)
        return self._sandbox.read(name, limit)

    def release(self) -> None:
        """Returns at once. Safe from any thread, and more than once."""
        self._sandbox.release()


class PooledSandbox:
    """One sandbox's life. A thread of its own starts it, imports its packages and removes it."""

    def __init__(
        self, backend: Backend, limits: Limits, scheduler: Scheduler, since: float
    ) -> None:
        self.allocation = Allocation(since, FRESH_MB, self._hang_up)
        self.process: Process | None = None
        self._backend = backend
        self._limits = limits
        self._scheduler = scheduler
        self._unsaved: Mapping[str, bytes] = {}
        self._started = self._wanted = self._prepared = False
        self._stream = threading.Lock()
        with scheduler.changed:
            threading.Thread(target=self._live, daemon=True).start()
            scheduler.enqueue(self.allocation)

    def assign(self, files: Mapping[str, bytes], since: float, files_mb: int) -> None:
        with self._changing():
            self._unsaved = files
            self.allocation.since = since
            self.allocation.least_mb = max(self.allocation.least_mb, FRESH_MB + files_mb)

    def release(self) -> None:
        self._scheduler.end(self.allocation, SandboxFault(_CLOSED))

    def wait_for_start(self) -> None:
        self._wait_until(lambda: self._started)
        if self.allocation.ended:
            self._raise_ending()

    def run(self, code: str, timeout: float) -> Cell:
        with self._in_use():
            return read_cell(self._take_turns(code, timeout), code, self._limits)

    def read(self, name: str, limit: int) -> bytes | None:
        content = bytearray()
        with self._in_use():
            while (size := min(limit + 1 - len(content), wire.READ_BYTES)) > 0:
                request = {"do": "read", "name": name, "start": len(content), "size": size}
                self._connection.send(request)
                line = next(filter(None, self._listen(SILENCE_SECONDS + STARVED_SECONDS)))
                if (piece := read_content(line, size)) is None:
                    return None
                content += piece
                if len(piece) < size:
                    break
        return bytes(content)

    # The sandbox's own thread

    def _live(self) -> None:
        try:
            self._scheduler.admit(self.allocation)
            with self._scheduler.core(self.allocation, _START_UP):
                self._start()
            with self._changing():
                self._started = True
            self._preload(PRELOADS)
            self._wait_until(lambda: self._wanted, LATE_SECONDS)
            self._preload(LATE_PRELOADS)
            with self._changing():
                self._prepared = True
            self._wait_until(lambda: False)
        except SandboxFault as fault:
            self._scheduler.end(self.allocation, fault)
        except Exception as error:
            unexpected = SandboxFault(f"The sandbox did not start: {error!r}")
            unexpected.__cause__ = error
            self._scheduler.end(self.allocation, unexpected)
        finally:
            self._unsaved = {}
            with self._stream:  # A cell that was cut short is done with the stream after this.
                if self.process:
                    self.process.remove()
            self._scheduler.forget(self.allocation)

    def _start(self) -> None:
        self.process = self._backend.start(self._limits)
        if self.allocation.ended:
            raise CalledOff
        self._connection = Connection(self.process, self._limits)
        self._connection.open(scratch_mb(self._limits) if self._backend.isolated else ())
        self._save_files()

    def _preload(self, modules: Iterable[str]) -> None:
        with contextlib.suppress(CalledOff):
            for module in modules:
                with self._scheduler.core(self.allocation, _PRELOAD, unless=lambda: self._wanted):
                    self._connection.preload(module)
                    self._report()

    # The thread that uses it

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        """Have the stream, and put whatever goes wrong with it down to the code or the machine."""
        with self._changing():
            self._wanted = True
        self._wait_until(lambda: self._prepared)
        with self._stream:
            try:
                if not self.allocation.ended:
                    self._save_files()
                    yield
                    return
            except Exception as error:
                reason = self.allocation.ended or copy.copy(self._blame(error))
                self._scheduler.end(self.allocation, reason)
                self._raise_ending(error)
            except BaseException:  # Ctrl-C. A reply is still to come, so no cell can follow.
                self.release()
                raise
            self._raise_ending()

    def _raise_ending(self, cause: Exception | None = None) -> NoReturn:
        """A copy, since a traceback on the one that we keep would keep a dropped lease alive."""
        assert self.allocation.ended
        raise copy.copy(self.allocation.ended) from cause or self.allocation.ended.__cause__

    def _blame(self, error: Exception) -> Exception:
        assert self.process
        if isinstance(error, BrokenStream):
            return SandboxKilled(f"The sandbox sent {error}.")
        if not isinstance(error, EOFError | OSError):
            return error
        ended = not isinstance(error, TimeoutError)
        if cause := self.process.outside_cause(ended=ended):
            return SandboxFault(cause)
        return SandboxKilled(
            "The cell's code ended the sandbox." if ended else "The sandbox stopped answering."
        )

    def _take_turns(self, code: str, timeout: float) -> bytes:
        """Run a cell on a core of its own. Between turns it is frozen, and so is its clock."""
        request = {"do": "run", "code": code, "timeout": timeout}
        turns = enumerate(self._listen(STARVED_FACTOR * timeout + STARVED_SECONDS), _LONG_CELL)
        rank = _NEW_CELL
        while True:
            with self._scheduler.core(self.allocation, rank, grows=True):
                self._connection.send(request)
                rank, line = next(turns)
                while line is None and not self._scheduler.core_is_wanted(rank):
                    rank, line = next(turns)
                if line is None:
                    self._connection.send({"do": "pause"})
                while line is None:
                    _, line = next(turns)
            if line != wire.PAUSED:
                return line
            request = {"do": "resume"}

    def _listen(self, seconds: float) -> Iterator[bytes | None]:
        """For each turn, the line that ended it or None. It raises when `seconds` are used up."""
        silence = 0.0
        while seconds > 0:
            reports = self._connection.reports
            line = self._connection.line(TURN_SECONDS)
            if line == b"":
                raise BrokenStream("an empty line")
            self._report()
            is_silent = line is None and self._connection.reports == reports
            if (silence := silence + TURN_SECONDS if is_silent else 0) > SILENCE_SECONDS:
                raise TimeoutError
            seconds -= TURN_SECONDS
            yield line
        raise SandboxFault("Other jobs left the cell too little of the CPU. Lower the load.")

    # Either thread

    def _save_files(self) -> None:
        """The host keeps no hold on them afterwards."""
        with self._scheduler.changed:
            files, self._unsaved = self._unsaved, {}
        if files:
            self._connection.save(files)
        self._report()

    def _report(self) -> None:
        if self._connection.memory_mb != self.allocation.used_mb:
            self._scheduler.report(self.allocation, self._connection.memory_mb)

    def _hang_up(self) -> None:
        if self.process:
            self.process.hang_up()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._scheduler.changed:
            yield
            self._scheduler.changed.notify_all()

    def _wait_until(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        """Or until the sandbox has ended."""
        with self._scheduler.changed:
            self._scheduler.changed.wait_for(lambda: self.allocation.ended or condition(), seconds)


def _check_name(name: str) -> None:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.name or "\0" in name:
        raise ValueError(f"{name!r} is not inside the working directory")


def _release_all(sandboxes: Iterable[PooledSandbox]) -> None:
    for sandbox in sandboxes:
        sandbox.release()
