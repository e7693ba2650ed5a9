"""One life of the kernel, seen from the bridge: its process, its pipes and its Jupyter client."""

import contextlib
import os
import secrets
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from queue import Empty
from typing import Any, NoReturn

import zmq
from jupyter_client.blocking.client import BlockingKernelClient

from . import shell, wire
from .cell import OUT_OF_MEMORY, STARVED
from .guards import confine_kernel
from .processes import address_space, signal_descendants

_PORTS = ("shell_port", "iopub_port", "stdin_port", "control_port", "hb_port")
_BREATHING_ROOM = 16 << 20


class KernelProcess:
    """The kernel is forked from the bridge, so that IPython and ZeroMQ are imported only once.

    That is safe because the bridge has no thread of its own and `stop` ends ZeroMQ's.
    """

    def __init__(self, runtime: Path, output_characters: int, rlimits: dict[str, int]) -> None:
        folder = Path(tempfile.mkdtemp(dir=runtime, prefix=""))
        self._client = BlockingKernelClient(
            connection_file=str(folder / "kernel.json"),
            transport="ipc",
            ip=str(folder / "k"),
            **{name: number for number, name in enumerate(_PORTS, 1)},
        )
        self._client.session.key = secrets.token_hex().encode()
        self._client.write_connection_file()
        self.status: int | None = None
        """The exit status, negative for a signal, once the process has ended."""
        self._address_space = rlimits.get("AS")
        self._ailment: str | None = None
        # For stdout and stderr. Holding the writing ends spares us their end of file.
        self.pipes, self._writers = zip(os.pipe(), os.pipe(), strict=True)
        for pipe in self.pipes:
            os.set_blocking(pipe, False)
        self._pid = os.fork()
        if self._pid == 0:
            self._become_kernel(folder, output_characters, rlimits)
        context = self._client.context = zmq.Context()
        context.setsockopt(zmq.RCVHWM, 0)  # Never drop a message.
        context.setsockopt(zmq.RECONNECT_IVL, 5)
        context.setsockopt(zmq.MAXMSGSIZE, 4 * (wire.DATA_CHARACTERS + output_characters))
        self._client.start_channels(stdin=False, hb=False, control=False)
        self.socket = self._client.iopub_channel.socket

    def _become_kernel(self, folder: Path, characters: int, rlimits: dict[str, int]) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(self._writers[0], 1)
            os.dup2(self._writers[1], 2)
            os.closerange(3, 256)
            os.environ["IPYTHONDIR"] = str(folder)
            confine_kernel(rlimits)
            shell.serve(self._client.connection_file, characters)
        except BaseException:
            traceback.print_exc()
        finally:
            self._leave()

    def _leave(self) -> NoReturn:
        """A kernel that gives up for want of memory says so: the bridge can no longer look."""
        status = STARVED  # Looking may itself fail for want of memory.
        try:
            if not self._is_starved(os.getpid()):
                status = 1
        finally:
            os._exit(status)

    def execute(self, code: str, *, silent: bool) -> str:
        code = code.encode(errors="backslashreplace").decode()
        request = self._client.execute(code, silent=silent, allow_stdin=False, stop_on_error=False)
        return str(request)

    def messages(self) -> Iterator[dict[str, Any]]:
        """Some published messages: only a few, so that a flood makes us miss no deadline."""
        try:
            with contextlib.suppress(Empty):
                self._client.shell_channel.get_msg(timeout=0)  # A reply repeats what is published.
            with contextlib.suppress(Empty):
                for _ in range(16):
                    yield self._client.iopub_channel.get_msg(timeout=0)
        except (ValueError, TypeError, LookupError):
            self._ailment = self._ailment or "sent a malformed message"

    def ailment(self) -> str | None:
        """What has made the kernel useless though it lives.

        An rlimit kills nothing. Once a cell has crept up to it, the kernel's own threads fail.
        """
        if self._is_starved(self._pid):
            self._ailment = OUT_OF_MEMORY
        return self._ailment

    def _is_starved(self, pid: int) -> bool:
        limit = self._address_space
        return limit is not None and address_space(pid) > limit - _BREATHING_ROOM

    def printed(self) -> list[bytes]:
        """All that is in the pipes of stdout and stderr."""
        return [_drain(pipe) for pipe in self.pipes]

    def reap(self) -> bool:
        """Collect every child that has ended, adopted ones too. Says whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def interrupt(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGINT)

    def stop(self) -> None:
        while self.reap():
            signal_descendants(signal.SIGKILL)
            time.sleep(0.002)
        self._client.context.destroy(linger=0)
        for descriptor in (*self.pipes, *self._writers):
            os.close(descriptor)


def _drain(pipe: int) -> bytes:
    try:
        return os.read(pipe, 1 << 20)
    except BlockingIOError:
        return b""
