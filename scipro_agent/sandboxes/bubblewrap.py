"""The bubblewrap back end: namespaces without an engine or root, for clusters."""

import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.backend import (
    BRIDGE,
    NOBODY,
    MachineCapacity,
    Say,
    environment,
    scratch_mb,
)
from scipro_agent.sandboxes.cache import cache_root, digest
from scipro_agent.sandboxes.child import Child, process_rlimits
from scipro_agent.sandboxes.hostbase import PYTHONPATH, base_folder
from scipro_agent.sandboxes.machine import host_capacity
from scipro_agent.sandboxes.packages import HOST_PYTHON, bridge_folder, packages_folder
from scipro_agent.sandboxes.protocol import Limits

# Without --disable-userns a cell could mount a tmpfs of any size in a namespace of its own.
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--as-pid-1", "--new-session"),
    *("--uid", str(NOBODY), "--gid", str(NOBODY), "--cap-drop", "ALL", "--hostname", "sandbox"),
)
_INSTALL = "Install bubblewrap 0.8 or later (`apt install bubblewrap`, or from conda-forge)."

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = (
    "AppArmor denies it a user namespace, as Ubuntu does from 24.04. As root, write "
    "`abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}` to "
    "/etc/apparmor.d/bwrap, and run `systemctl reload apparmor`."
)


def find_bubblewrap() -> str:
    """The program, if it works here. Raises UsageError with the cause and the remedy."""
    if sys.platform != "linux":
        raise UsageError("bubblewrap runs only on Linux.")
    if not (program := shutil.which("bwrap")):
        raise UsageError(f"bubblewrap is not installed. {_INSTALL}")
    trial = [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"]
    if failure := _failure(trial):
        remedy = "It needs unprivileged user namespaces: ask the administrator to allow them."
        if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
            remedy = _APPARMOR_REMEDY.format(program=program)
        too_old = "Unknown option" in failure
        raise UsageError(
            f"bubblewrap does not work here ({failure}). {_INSTALL if too_old else remedy}"
        )
    return program


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    base: Path
    packages: Path
    bridge: Path
    name: str = "bubblewrap"
    isolated: bool = True

    @classmethod
    def prepare(cls, program: str, say: Say, extras: Sequence[str] = ()) -> "Bubblewrap":
        base, packages = base_folder(say, extras), packages_folder(HOST_PYTHON, say, extras)
        backend = cls(program, base, packages, bridge_folder())
        if failure := _failure(
            [*backend._walls(Limits()), "/usr/bin/python3", "-c", "import ctypes"]
        ):
            raise UsageError(
                f"bubblewrap cannot run the sandbox in {cache_root()} ({failure}). Set "
                "SCIPRO_CACHE_DIR to a folder that every user can enter and run programs from."
            )
        return backend

    @property
    def image(self) -> str:
        return f"bubblewrap:{digest(self.base.name, self.packages.name, self.bridge.name)}"

    def capacity(self, in_use_mb: int = 0) -> MachineCapacity:
        return host_capacity(in_use_mb)

    def start(self, limits: Limits) -> "Jail":
        return Jail(
            [*self._walls(limits), "/usr/bin/python3", *BRIDGE, "/run"],
            process_rlimits(limits) | ({"NPROC": limits.processes} if _counts_apart() else {}),
            env=environment(limits) | {"PYTHONPATH": PYTHONPATH},
            **_unprivileged(),
        )

    def _walls(self, limits: Limits) -> list[str]:
        command = [self.program, *_ISOLATION, "--ro-bind", str(self.base), "/"]
        command += ["--ro-bind", str(self.packages), "/opt/packages"]
        command += ["--ro-bind", str(self.bridge), "/opt/bridge"]
        command += ["--proc", "/proc", "--dev", "/dev"]
        for folder, size in scratch_mb(limits).items():
            command += ["--size", str(size << 20), "--tmpfs", folder]
        # /dev is a tmpfs with no limit on its size.
        return [*command, "--remount-ro", "/dev", "--chdir", "/data"]


class Jail(Child):
    def outside_cause(self, *, ended: bool) -> str | None:
        """The bridge is PID 1, so only a signal from outside can kill or stop it."""
        if ended:
            status = self.status()
            if status is None or status < 0 or status == 128 + signal.SIGKILL:
                return "The sandbox was killed from outside."
            return None
        return "The sandbox stopped answering: it was stopped from outside, or starved."


def _counts_apart() -> bool:
    """Before Linux 5.14, RLIMIT_NPROC counts all of a user's processes, not one sandbox's."""
    return [int(number) for number in re.findall(r"\d+", platform.release())[:2]] >= [5, 14]


def _unprivileged() -> dict[str, Any]:
    """Started by root, a sandbox would be root on the host whatever it is called inside."""
    dropped = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    return {"cwd": "/", **dropped}


def _failure(command: list[str]) -> str | None:
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, env={}, timeout=60, **_unprivileged()
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (result.stderr.strip() or f"status {result.returncode}") if result.returncode else None
