"""One sandbox's life: started in the background, running cells, removed in the background."""

import contextlib
import dataclasses
import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import NoReturn

from scipro_agent.sandboxes.backend import Backend, Process
from scipro_agent.sandboxes.connection import Connection
from scipro_agent.sandboxes.protocol import Cell, Limits, SandboxFault, SandboxKilled
from scipro_agent.sandboxes.replies import read_cell
from scipro_agent.sandboxes.slots import CalledOff, Slots
from scipro_agent.sandboxes.stream import BrokenStream

# Imported in this order, but only while no cell is waiting and a core is free. A cell would have to
# wait for an import under way, so the slowest are kept for a model that is taking its time.
PRELOADS = ("numpy", "pandas", "scipy.optimize", "scipy.ndimage")
LATE_PRELOADS = ("scipy.signal", "matplotlib.pyplot")
LATE_SECONDS = 3.0
TURN_SECONDS = 1.0
SILENCE_SECONDS = 30.0
"""How long past a cell's deadline the bridge may take to answer."""

# Who gets a free core: a new cell, a start-up, then the long cell that has had the fewest turns.
_NEW_CELL, _START_UP, _LONG_CELL, _PRELOAD = 0, 1, 2, 2**62


class Lease:
    def __init__(self, backend: Backend, limits: Limits, cores: Slots, places: Slots) -> None:
        self._backend = backend
        self._limits = limits
        self._cores = cores
        self._places = places
        self._process: Process | None = None
        self._failure: Exception | None = None
        self._wanted = threading.Event()
        self._started = threading.Event()
        self._prepared = threading.Event()
        self._released = threading.Event()
        self._running = threading.Lock()

    def live(self, files: Mapping[str, bytes]) -> None:
        """The work of this sandbox's own thread, from start-up to removal."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(self._places.hold(0, self._released))
                with self._cores.hold(_START_UP, self._released):
                    self._start(files, stack)
                self._started.set()
                self._preload(PRELOADS)
                self._wanted.wait(LATE_SECONDS)
                self._preload(LATE_PRELOADS)
            except Exception as error:
                self._failure = error
                return
            finally:
                self._started.set()
                self._prepared.set()
            self._released.wait()
            with self._running:  # A cell that was cut short is done with the stream after this.
                pass

    def release(self) -> None:
        """Returns at once. Safe from any thread, and more than once."""
        self._released.set()
        self._want()
        self._places.wake()
        self._hang_up()

    def wait_for_start(self) -> None:
        self._started.wait()
        if self._failure:
            raise self._why_not()

    def run(self, code: str, timeout: float) -> Cell:
        self._want()
        self._prepared.wait()
        with self._running:
            if self._failure is None and not self._released.is_set():
                try:
                    return self._run(code, timeout)
                except (SandboxKilled, SandboxFault, CalledOff) as error:
                    self._failure = error
                    self._hang_up()
                except BaseException:  # Ctrl-C. A reply is still to come, so no cell can follow.
                    self.release()
                    raise
            raise self._why_not()

    def _want(self) -> None:
        self._wanted.set()
        self._cores.wake()

    def _hang_up(self) -> None:
        if self._process:
            self._process.hang_up()

    def _why_not(self) -> Exception:
        if self._released.is_set():
            return SandboxFault("The sandbox was closed.")
        if isinstance(self._failure, SandboxKilled | SandboxFault):
            return self._failure
        return SandboxFault(f"The sandbox did not start: {self._failure!r}")

    def _start(self, files: Mapping[str, bytes], stack: contextlib.ExitStack) -> None:
        # The files sit in memory, and must not eat into what the limits promise to the cells.
        size_mb = -(-sum(map(len, files.values())) >> 20)
        limits = dataclasses.replace(
            self._limits,
            memory_mb=self._limits.memory_mb + size_mb,
            disk_mb=self._limits.disk_mb + size_mb,
        )
        self._process = self._backend.start(limits)
        stack.callback(self._process.remove)
        if self._released.is_set():
            raise CalledOff
        self._connection = Connection(self._process, limits)
        self._connection.open(files)

    def _preload(self, modules: Iterable[str]) -> None:
        with contextlib.suppress(CalledOff):
            for module in modules:
                with self._cores.hold(_PRELOAD, self._wanted):
                    self._connection.preload(module)

    def _run(self, code: str, timeout: float) -> Cell:
        try:
            return read_cell(self._take_turns(code, timeout), code, self._limits)
        except BrokenStream as error:
            raise SandboxKilled(f"The sandbox sent {error}.") from error
        except TimeoutError:
            self._blame("The sandbox stopped listening.", ended=False)
        except (EOFError, OSError):
            self._blame("The cell's code ended the sandbox.", ended=True)

    def _take_turns(self, code: str, timeout: float) -> bytes:
        """Run a cell on a core of its own. Between turns it is frozen, and so is its clock."""
        request = {"do": "run", "code": code, "timeout": timeout}
        turns = _turns(timeout + SILENCE_SECONDS)
        rank = _NEW_CELL
        while True:
            with self._cores.hold(rank, self._released):
                self._connection.send(request)
                for rank in turns:
                    if (line := self._connection.line(TURN_SECONDS)) is not None:
                        return line
                    if self._cores.wanted(rank):
                        break
                else:
                    return self._last_chance()
                self._connection.send({"do": "pause"})
            request = {"do": "resume"}

    def _last_chance(self) -> bytes:
        """An engine that answers now may have been frozen until now, with the reply inside it."""
        self._fault_if_outside(ended=False)
        if (line := self._connection.line(TURN_SECONDS)) is None:
            raise SandboxKilled("The sandbox stopped answering.")
        return line

    def _blame(self, what: str, *, ended: bool) -> NoReturn:
        self._fault_if_outside(ended=ended)
        raise SandboxKilled(what)

    def _fault_if_outside(self, *, ended: bool) -> None:
        assert self._process
        if self._released.is_set():
            raise CalledOff
        if cause := self._process.outside_cause(ended=ended):
            raise SandboxFault(cause)


def _turns(seconds: float) -> Iterator[int]:
    """The rank that a cell has after each of its turns, until they add up to `seconds`."""
    counted = itertools.takewhile(lambda turn: turn * TURN_SECONDS < seconds, itertools.count())
    return (_LONG_CELL + turn for turn in counted)
