"""The `local` back end: the same kernel and packages as a plain process, with no isolation."""

import contextlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import leftovers
from scipro_agent.sandboxes.backend import BRIDGE, MachineCapacity, Say, environment
from scipro_agent.sandboxes.cache import digest
from scipro_agent.sandboxes.child import Child, process_rlimits
from scipro_agent.sandboxes.hostbase import interpreter
from scipro_agent.sandboxes.machine import host_capacity
from scipro_agent.sandboxes.packages import HOST_PYTHON, bridge_folder, packages_folder
from scipro_agent.sandboxes.protocol import Limits, SandboxFault


@dataclass(frozen=True)
class Local:
    packages: Path
    bridge: Path
    name: str = "local"
    isolated: bool = False

    @classmethod
    def prepare(cls, say: Say, extras: Sequence[str] = ()) -> "Local":
        if os.name != "posix":
            raise UsageError("On Windows the sandbox needs Docker Desktop, or WSL. Start either.")
        leftovers.sweep_folders()
        return cls(packages_folder(HOST_PYTHON, say, extras), bridge_folder())

    @property
    def image(self) -> str:
        return f"local:{digest(sys.version, self.packages.name, self.bridge.name)}"

    def capacity(self, in_use_mb: int = 0) -> MachineCapacity:
        return host_capacity(in_use_mb)

    def start(self, limits: Limits) -> "LocalProcess":
        try:
            return LocalProcess(self, limits)
        except OSError as error:
            raise SandboxFault(f"The sandbox did not start: {error}") from error


class LocalProcess(Child):
    def __init__(self, backend: Local, limits: Limits) -> None:
        self._folder = leftovers.make_folder()
        for name in ("data", "tmp"):
            (self._folder / name).mkdir()
        variables = environment(limits, str(self._folder / "tmp"))
        variables["PYTHONPATH"] = f"{backend.bridge}:{backend.packages}"
        variables["PATH"] = f"{interpreter().parent}:{variables['PATH']}"
        if libraries := os.environ.get("LD_LIBRARY_PATH"):  # A cluster's Python may need it.
            variables["LD_LIBRARY_PATH"] = libraries
        # RLIMIT_NPROC would count all of the user's processes, and macOS refuses RLIMIT_AS.
        rlimits = process_rlimits(limits) if sys.platform == "linux" else {}
        super().__init__(
            [str(interpreter()), "-S", *BRIDGE, str(self._folder)],
            rlimits | {"FSIZE": limits.disk_mb << 20},
            cwd=self._folder / "data",
            env=variables,
        )

    def outside_cause(self, *, ended: bool) -> str | None:
        """A cell can kill or stop this bridge as anyone outside can, so it bears that blame."""
        with contextlib.suppress(psutil.Error, IndexError):
            if not ended and self.family()[0].status() != psutil.STATUS_STOPPED:
                return "The sandbox stopped answering: the machine is overloaded."
        return None

    def remove(self) -> None:
        super().remove()
        leftovers.remove_folder(self._folder)
