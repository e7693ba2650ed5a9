"""The bridge between the host's stream and the kernel. `wire` describes the stream."""

import base64
import contextlib
import json
import os
import select
import signal
import stat
import time
from pathlib import Path
from typing import Any

import zmq

from . import wire
from .cell import CellClock, CellRecord, cause_of_death
from .kernel import KernelProcess
from .processes import memory_events, memory_in_use, signal_descendants

_REPORT_SECONDS = 0.5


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
        self._reported = time.monotonic()
        self._child_ended, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        self._start_kernel()

    def serve(self) -> None:
        self._await_kernel()
        self._answer(wire.READY)
        while True:
            while not self._host.has_request():
                self._wait(None)
                self._freeze()  # Again, for a process may have arranged to be woken.
            # A pause or a resume that is read here came after its cell had ended.
            match self._host.request():
                case {"do": "save", "files": files}:
                    for name, size in files.items():
                        self._host.save(Path(name), size)
                    self._answer(wire.READY)
                case {"do": "import", "module": module}:
                    self._execute(f"__import__({module!r})", 3600, silent=True)
                    self._answer(wire.READY)
                case {"do": "run", "code": code, "timeout": timeout}:
                    self._answer(json.dumps(self._run(code, timeout).reply()).encode())
                case {"do": "read", "name": name, "start": start, "size": size}:
                    self._answer(json.dumps({"content": _read_file(name, start, size)}).encode())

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
        clock = CellClock(self._settings["cpus"])
        self._thaw()
        # `os.system` swallows the first interrupt, so there is a second before the restart.
        alarms = [timeout + share * self._settings["grace"] for share in (0, 0.5, 1)]
        while alarms and not cell.finished and kernel.status is None and not kernel.ailment():
            if self._host.has_request():
                self._pause(clock)
            elif clock.seconds >= alarms[0]:
                cell.timed_out = True
                kernel.interrupt()
                del alarms[0]
            elif (left := clock.until_tick()) > 0:
                self._wait(left, cell)
            else:
                clock.tick()
                self._report_if_due()
        clock.tick()
        self._freeze()
        cell.seconds = clock.seconds
        cell.prints.add(*kernel.printed())
        if cell.finished and cell.timed_out:
            cell.interrupted(timeout)
        return cell

    def _pause(self, clock: CellClock) -> None:
        """Leave the core to another sandbox, until the host gives it back."""
        if self._host.request()["do"] == "pause":
            clock.tick()
            self._freeze()
            self._answer(wire.PAUSED)
            self._host.request()
            clock.resume()
            self._thaw()

    def _freeze(self) -> None:
        """Between cells nothing computes, or a slow model would get more time than a fast one."""
        if self._has_run_code:
            signal_descendants(signal.SIGSTOP)

    def _thaw(self) -> None:
        self._has_run_code = True
        signal_descendants(signal.SIGCONT)

    def _answer(self, line: bytes) -> None:
        self._report()
        self._host.send(line)

    def _report(self) -> None:
        megabytes = memory_in_use(self._settings["folders"]) >> 20
        self._host.send(json.dumps({"memory_mb": megabytes}).encode())
        self._reported = time.monotonic()

    def _report_if_due(self) -> None:
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._report()

    def _wait(self, seconds: float | None, cell: CellRecord | None = None) -> None:
        """Wait for anything to happen, and see to it. Output between cells belongs to none."""
        ready = dict(self._poller.poll(None if seconds is None else int(seconds * 1000) + 1))
        if 0 in ready:
            self._host.fill()
        if self._child_ended in ready:
            os.read(self._child_ended, 4096)
            self._kernel.reap()
        if any(pipe in ready for pipe in self._kernel.pipes):
            printed = self._kernel.printed()
            if cell:
                cell.prints.add(*printed)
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
        self._connected = self._has_run_code = False
        self._poller: zmq.Poller = zmq.Poller()
        for source in (0, self._child_ended, *self._kernel.pipes, self._kernel.socket):
            self._poller.register(source, zmq.POLLIN)

    def _await_kernel(self) -> None:
        """Let a new kernel start on its own time. Its welcome shows that we miss no message."""
        if self._connected:
            return
        start = CellRecord("", self._settings["output_characters"])
        while not self._connected and self._kernel.status is None:
            self._wait(_REPORT_SECONDS, start)
            self._report_if_due()
        if self._kernel.status is not None:
            start.prints.add(*self._kernel.printed())
            raise RuntimeError(f"the kernel did not start: {start.prints.share()[0]}")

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


def _read_file(name: str, start: int, size: int) -> str | None:
    """Part of a regular file in base64. A cell may have left anything under that name."""
    path = Path(name)
    with contextlib.suppress(OSError):
        folders = all(stat.S_ISDIR(folder.lstat().st_mode) for folder in path.parents)
        if folders and stat.S_ISREG(path.lstat().st_mode):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                return base64.b64encode(os.pread(descriptor, size, start)).decode()
            finally:
                os.close(descriptor)
    return None
