"""The bridge between the host's stream and the kernel. `wire` describes the stream."""

import json
import os
import select
import signal
from pathlib import Path
from typing import Any

import zmq

from . import wire
from .cell import CellRecord, cause_of_death
from .kernel import KernelProcess
from .memory import memory_events

# Seconds past a cell's deadline. `os.system` swallows the first interrupt, so there is a second.
_INTERRUPT_AT = (0.0, 1.0)
_RESTART_AT = 2.0
_CHECK_UP_SECONDS = 0.25


class MachineFault(Exception):
    """The machine, and not the cell, ended the kernel."""


class Host:
    """Standard input and output. Reading raises EOFError once the host has gone."""

    def __init__(self) -> None:
        self._unread = bytearray()

    def fill(self) -> None:
        if not (data := os.read(0, 1 << 20)):
            raise EOFError
        self._unread += data

    def has_request(self) -> bool:
        return b"\n" in self._unread

    def request(self) -> dict[str, Any]:
        while not self.has_request():
            self.fill()
        request: dict[str, Any] = json.loads(self._take(self._unread.index(b"\n") + 1))
        return request

    def save(self, path: Path, size: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            while size := size - file.write(self._take(size)):
                self.fill()

    def send(self, line: bytes) -> None:
        unsent = memoryview(line + b"\n")
        while unsent:
            select.select([], [1], [])
            unsent = unsent[os.write(1, unsent) :]

    def _take(self, size: int) -> bytearray:
        taken = self._unread[:size]
        del self._unread[:size]
        return taken


class Bridge:
    def __init__(self, host: Host, runtime: Path, settings: dict[str, Any]) -> None:
        self._host = host
        self._runtime = runtime
        self._settings = settings
        self._child_ended, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        self._start_kernel()

    def serve(self) -> None:
        for name, size in self._settings["files"].items():
            self._host.save(Path(name), size)
        self._await_kernel()
        self._host.send(wire.READY)
        while True:
            while not self._host.has_request():
                self._wait(None)
            request = self._host.request()
            # A pause or a resume that is read here came after its cell had ended.
            if request["do"] == "import":
                self._execute(f"__import__({request['module']!r})", 3600, silent=True)
                self._host.send(wire.READY)
            elif request["do"] == "run":
                cell = self._run(request["code"], request["timeout"])
                self._host.send(json.dumps(cell.reply()).encode())

    def close(self) -> None:
        self._kernel.stop()

    def _run(self, code: str, timeout: float) -> CellRecord:
        self._await_kernel()
        earlier_death = self._bury_kernel()
        self._await_kernel()
        cell = self._execute(code, timeout, silent=False)
        if cause := self._bury_kernel():
            cell.died(cause)
        elif not cell.finished:
            cell.stuck(timeout)
            self._restart_kernel()
        if earlier_death:
            cell.died_before(earlier_death)
        return cell

    def _execute(self, code: str, timeout: float, *, silent: bool) -> CellRecord:
        """Follow a cell until it ends, its kernel fails, or it has ignored every interrupt."""
        kernel = self._kernel
        kernel.printed()
        cell = CellRecord(kernel.execute(code, silent=silent), self._settings["output_characters"])
        alarms = [timeout + delay for delay in (*_INTERRUPT_AT, _RESTART_AT)]
        while alarms and not cell.finished and kernel.status is None and not kernel.ailment():
            self._obey_pauses(cell)
            if not cell.clock.running:
                self._wait(None, cell)
            elif (left := alarms[0] - cell.clock.read()) > 0:
                self._wait(min(left, _CHECK_UP_SECONDS), cell)
            else:
                kernel.interrupt()
                del alarms[0]
        cell.prints.add_bytes(kernel.printed())
        if not cell.clock.running:
            kernel.signal_all(signal.SIGCONT)
        cell.clock.switch(running=False)
        if cell.finished and len(alarms) <= len(_INTERRUPT_AT):
            cell.interrupted(timeout)
        return cell

    def _obey_pauses(self, cell: CellRecord) -> None:
        while self._host.has_request():
            running = self._host.request()["do"] == "resume"
            self._kernel.signal_all(signal.SIGCONT if running else signal.SIGSTOP)
            cell.clock.switch(running=running)

    def _wait(self, seconds: float | None, cell: CellRecord | None = None) -> None:
        """Wait for anything to happen, and see to it. Output between cells belongs to none."""
        ready = dict(self._poller.poll(None if seconds is None else int(seconds * 1000) + 1))
        if 0 in ready:
            self._host.fill()
        if self._child_ended in ready:
            os.read(self._child_ended, 4096)
            self._kernel.reap()
        if self._kernel.pipe in ready:
            printed = self._kernel.printed()
            if cell:
                cell.prints.add_bytes(printed)
        if self._kernel.socket in ready:
            for message in self._kernel.messages():
                self._connected = True
                if cell:
                    cell.take(message)

    def _start_kernel(self) -> None:
        self._memory_kills = memory_events().kills
        self._kernel = KernelProcess(
            self._runtime, self._settings["output_characters"], self._settings["rlimits"]
        )
        self._connected = False
        self._poller: zmq.Poller = zmq.Poller()
        for source in (0, self._child_ended, self._kernel.pipe, self._kernel.socket):
            self._poller.register(source, zmq.POLLIN)

    def _await_kernel(self) -> None:
        """Let a new kernel start on its own time. Its welcome shows that we miss no message."""
        if self._connected:
            return
        start = CellRecord("", self._settings["output_characters"])
        while not self._connected and self._kernel.status is None:
            self._wait(None, start)
        if self._kernel.status is not None:
            start.prints.add_bytes(self._kernel.printed())
            raise RuntimeError(f"the kernel did not start: {start.prints.render()}")

    def _restart_kernel(self) -> None:
        self._kernel.stop()
        self._start_kernel()

    def _bury_kernel(self) -> str | None:
        """If the kernel has died or is of no more use, start another and say why."""
        self._kernel.reap()
        if (status := self._kernel.status) is None:
            if ailment := self._kernel.ailment():
                self._restart_kernel()
            return ailment
        memory = memory_events()
        out_of_memory = status == -signal.SIGKILL and memory.kills > self._memory_kills
        if out_of_memory and not memory.limit_reached:
            raise MachineFault("the machine ran out of memory; lower --concurrency")
        self._restart_kernel()
        return cause_of_death(status, out_of_memory=out_of_memory)
