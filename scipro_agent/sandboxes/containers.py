"""The Docker back end: a locked-down container for each attempt, reached by its attach stream."""

import contextlib
import socket
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from docker import APIClient
from docker.errors import NotFound
from docker.types import LogConfig

from scipro_agent.sandboxes import engine
from scipro_agent.sandboxes.backend import (
    BRIDGE,
    NOBODY,
    MachineCapacity,
    Say,
    environment,
    scratch_mb,
)
from scipro_agent.sandboxes.engine import ENGINE_ERRORS
from scipro_agent.sandboxes.image import ensure_image
from scipro_agent.sandboxes.leftovers import labels, sweep_containers
from scipro_agent.sandboxes.machine import available_mb
from scipro_agent.sandboxes.protocol import Limits, SandboxFault

_VERDICT_SECONDS = 15
_LEAVING_SECONDS = 3
_HEADER = 8
_KILLED = 128 + 9
_BRIDGE_FAILURES = (1, 128 + 6, 128 + 11)  # An exception, an abort, a segmentation fault.


@dataclass(frozen=True)
class Docker:
    image: str
    api_version: str
    machine: MachineCapacity
    """All that the engine's machine has."""
    is_local: bool = False
    """Whether that is this machine, and not a virtual one or another host."""
    variant: str = ""
    """"podman" or "snap", each of which refuses one of our options."""
    name: str = "docker"
    isolated: bool = True

    @classmethod
    def prepare(cls, api: APIClient, say: Say, extras: Sequence[str] = ()) -> "Docker":
        with engine.explained():
            sweep_containers(api)
            return cls.of(api, ensure_image(api, say, extras))

    @classmethod
    def of(cls, api: APIClient, image: str) -> "Docker":
        info = api.info()
        machine = MachineCapacity(info["NCPU"], info["MemTotal"] >> 20)
        return cls(
            image, api.api_version, machine, info["Name"] == socket.gethostname(), _variant(info)
        )

    def capacity(self, in_use_mb: int = 0) -> MachineCapacity:
        if self.is_local:
            return MachineCapacity(self.machine.cores, available_mb() + in_use_mb)
        return self.machine

    def start(self, limits: Limits) -> "Container":
        try:
            # A client each: any number of containers then share no pool of connections.
            return Container(engine.client(self.api_version), self.image, limits, self.variant)
        except ENGINE_ERRORS as error:
            raise SandboxFault(engine.explain(error)) from error


def _variant(info: Mapping[str, Any]) -> str:
    if "BuildahVersion" in info:
        return "podman"
    return "snap" if str(info.get("DockerRootDir")).startswith("/var/snap/") else ""


def _host_config(api: APIClient, limits: Limits, variant: str) -> Any:
    # Podman has a letter for "owned by the container's user".
    owner = "U" if variant == "podman" else f"uid={NOBODY},gid={NOBODY}"
    options = f"rw,exec,nosuid,nodev,{owner}"
    return api.create_host_config(
        auto_remove=True,
        network_mode="none",
        read_only=True,
        cap_drop=["ALL"],
        # Under Snap this would stop the container from starting. The bridge sets the same flag.
        security_opt=[] if variant == "snap" else ["no-new-privileges"],
        mem_limit=f"{limits.memory_mb}m",
        memswap_limit=f"{limits.memory_mb}m",
        nano_cpus=limits.cpus * 10**9,
        pids_limit=limits.processes,
        tmpfs={folder: f"{options},size={size}m" for folder, size in scratch_mb(limits).items()},
        log_config=LogConfig(type="none"),
    ) | {"Init": False}  # The bridge must be PID 1, whatever the engine's default is.


class Frames:
    """Strips the headers off Docker's attach stream, wherever its pieces happen to be cut.

    A header is the stream's number, three zeros, and the payload's length in four bytes.
    """

    def __init__(self) -> None:
        self._header = b""
        self._payload_left = 0

    def feed(self, data: bytes) -> bytes:
        payload = bytearray()
        rest = memoryview(data)
        while rest:
            if self._payload_left:
                taken = rest[: self._payload_left]
                payload += taken
                self._payload_left -= len(taken)
            else:
                taken = rest[: _HEADER - len(self._header)]
                self._take_header(bytes(taken))
            rest = rest[len(taken) :]
        return bytes(payload)

    def _take_header(self, part: bytes) -> None:
        self._header += part
        if len(self._header) < _HEADER:
            return
        header, self._header = self._header, b""
        if header[:4] not in (b"\1\0\0\0", b"\2\0\0\0"):
            raise SandboxFault("The Docker engine sent a malformed frame.")
        self._payload_left = int.from_bytes(header[4:], "big")


class Container:
    def __init__(self, api: APIClient, image: str, limits: Limits, variant: str) -> None:
        self.rlimits: dict[str, int] = {}
        self._api = api
        self._frames = Frames()
        self._is_killed = False
        self._open = contextlib.ExitStack()
        self._open.callback(api.close)
        # With stdin open and no detaching, the engine closes stdin when our connection goes.
        self.id: str = api.create_container(
            image,
            entrypoint=["python3", *BRIDGE, "/run"],
            user=f"{NOBODY}:{NOBODY}",
            working_dir="/data",
            hostname="sandbox",
            environment=environment(limits),
            labels=labels(),
            stdin_open=True,
            network_disabled=True,
            use_config_proxy=False,
            host_config=_host_config(api, limits, variant),
        )["Id"]
        try:
            self._attach_and_start()
        except BaseException:
            self._destroy()
            raise

    def _attach_and_start(self) -> None:
        # The container removes itself, so these events will be the only record of how it ended.
        wanted = {"container": self.id, "event": ["kill", "oom", "die", "destroy"]}
        self._events = self._api.events(filters=wanted, decode=True)
        self._open.callback(self._events.close)
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        attachment: Any = self._api.attach_socket(self.id, streams)
        self._socket: socket.socket = getattr(attachment, "_sock", attachment)
        self._open.callback(self._socket.close)
        # Closed through the response that it came from, whose finaliser would otherwise complain.
        self._open.callback(getattr(attachment, "_response", attachment).close)
        self._api.start(self.id)

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        if not (data := self._socket.recv(1 << 16)):
            raise EOFError
        return self._frames.feed(data)

    def outside_cause(self, *, ended: bool) -> str | None:
        if not ended:
            try:
                status = self._api.inspect_container(self.id)["State"]["Status"]
            except ENGINE_ERRORS as error:
                return engine.explain(error)
            # No cell can silence the bridge, which is PID 1.
            return f"The container is {status} and does not answer, not by the code's doing."
        history: list[dict[str, Any]] = []
        reader = threading.Thread(target=self._read_events, args=(history,), daemon=True)
        reader.start()
        reader.join(_VERDICT_SECONDS)  # The client reads events with no time limit of its own.
        return outside_cause_in(list(history))

    def _read_events(self, history: list[dict[str, Any]]) -> None:
        with contextlib.suppress(*ENGINE_ERRORS, ValueError):
            for event in self._events:
                history.append(event)
                if event["Action"] in ("kill", "destroy"):
                    return

    def hang_up(self) -> None:
        if self._can_shut_down:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        elif not self._is_killed:
            # On a thread, since callers hold locks. Ending the container ends a read that waits.
            self._is_killed = True
            threading.Thread(target=self._kill, daemon=True).start()

    @property
    def _can_shut_down(self) -> bool:
        """A Windows pipe cannot, nor can the stand-in for a socket over ssh."""
        return self._api.base_url not in ("http+docker://localnpipe", "http+docker://ssh")

    def _kill(self) -> None:
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.kill(self.id)

    def remove(self) -> None:
        self.hang_up()
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.wait(self.id, timeout=_LEAVING_SECONDS, condition="removed")
        self._destroy()

    def _destroy(self) -> None:
        """If the engine is down, the container's removal falls to it or to the next run's sweep."""
        try:
            self._api.remove_container(self.id, force=True)
        except NotFound:
            pass
        except ENGINE_ERRORS:  # Most likely the engine is removing it already.
            with contextlib.suppress(*ENGINE_ERRORS):
                self._api.wait(self.id, timeout=_VERDICT_SECONDS, condition="removed")
        with contextlib.suppress(*ENGINE_ERRORS):
            self._open.close()


def outside_cause_in(events: Sequence[Mapping[str, Any]]) -> str | None:
    """What ended a container, or None if the code inside brought that about."""
    last = {event["Action"]: event for event in events}
    if "kill" in last:
        return "The container was stopped or removed from outside."
    if "die" not in last:
        return "The Docker engine stopped, or the connection to it was lost."
    status = int(last["die"]["Actor"]["Attributes"]["exitCode"])
    out_of_memory = "oom" in last and last["die"]["time"] - last["oom"]["time"] <= 5
    if status in _BRIDGE_FAILURES or (status == _KILLED and out_of_memory):
        return None
    return f"The container was ended from outside (status {status})."
