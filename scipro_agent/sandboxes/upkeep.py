"""Checking the machine's sandboxes, and clearing away what they no longer need."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes import cache, engine, hostbase, image, leftovers, packages
from scipro_agent.sandboxes.backend import Backend, Say
from scipro_agent.sandboxes.bubblewrap import find_bubblewrap
from scipro_agent.sandboxes.containers import Docker
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.sandboxes.protocol import Limits, SandboxFault, SandboxKilled
from scipro_agent.sandboxes.scheduler import Scheduler

_BUILD_GB = 1.5
_TRIAL = "import matplotlib.pyplot, numpy, pandas, scipy.optimize"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Literal["ok", "note", "fault"]
    text: str
    """For anything but "ok", the cause and the remedy."""


def try_out(backend: Backend) -> float:
    """The seconds that it takes to start a sandbox and import the model's packages."""
    started = time.monotonic()
    with Pool(backend) as pool, pool.lease({}) as sandbox:
        try:
            cell = sandbox.run(_TRIAL, 120)
        except SandboxKilled as error:
            raise SandboxFault(str(error)) from error
        if cell.outcome != "ok":
            raise SandboxFault(f"The sandbox cannot import its packages: {cell.output[-300:]}")
        return time.monotonic() - started


def check_sandboxes() -> list[Finding]:
    """A missing back end is a fault only if the other is missing too."""
    docker, bubblewrap = _check_docker(), _check_bubblewrap()
    if docker[0].verdict == "fault" and bubblewrap.verdict == "ok":
        docker[0] = Finding("Docker", "note", f"{docker[0].text} Until then, runs use bubblewrap.")
    elif bubblewrap.verdict == "fault" and docker[0].verdict != "fault":
        bubblewrap = Finding("bubblewrap", "note", f"Not needed with Docker. {bubblewrap.text}")
    return [*docker, bubblewrap]


def check_disk(subject: str, folder: Path, remedy: str) -> Finding:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        return Finding(subject, "fault", f"Cannot write to {folder}. {remedy}")
    free = shutil.disk_usage(existing).free / 1e9
    text = f"{free:,.1f} GB free for {folder}."
    if free < _BUILD_GB:
        return Finding(subject, "fault", f"Only {text} {remedy}")
    return Finding(subject, "ok", text)


def clean(say: Say, *, everything: bool) -> None:
    """Remove what is ours and not in use. What the next run needs stays, unless `everything`."""
    try:
        with engine.connect() as api, engine.explained():
            say(f"Abandoned containers removed: {leftovers.sweep_containers(api)}")
            images = image.remove_unused_images(api, () if everything else image.up_to_date_tags())
            say(f"Unused images removed: {len(images)}")
    except UsageError as error:
        say(f"Docker was not cleaned. {error}")
    say(f"Abandoned working folders removed: {leftovers.sweep_folders()}")
    current = (
        packages.packages_name(packages.HOST_PYTHON),
        packages.bridge_name(),
        hostbase.base_name(),
    )
    folders = cache.remove_unused_folders(() if everything else current)
    say(f"Unused folders removed from {cache.cache_root()}: {len(folders)}")


def _check_docker() -> list[Finding]:
    try:
        with engine.connect() as api, engine.explained():
            info, docker = api.info(), Docker.of(api, image.find_image(api) or "")
    except UsageError as error:
        return [Finding("Docker", "fault", str(error))]
    findings = list(_describe_engine(info, docker))
    if not (found := docker.image):
        remedy = "The first run builds it, and so does `scipro-agent sandbox build`."
        return [*findings, Finding("Image", "note", f"Not built yet. {remedy}")]
    try:
        seconds = try_out(docker)
    except SandboxFault as error:
        remedy = "Rebuild it: `scipro-agent sandbox clean --all`, then `sandbox build`."
        return [*findings, Finding("Image", "fault", f"{error} {remedy}")]
    return [*findings, Finding("Image", "ok", f"{found[:19]} ran a trial cell in {seconds:.1f} s.")]


def _describe_engine(info: Mapping[str, Any], docker: Docker) -> Iterator[Finding]:
    live, computing = Scheduler(docker, Limits(), print).room()
    yield Finding(
        "Docker",
        "ok",
        f"Engine {info['ServerVersion']}, with room for {live} sandboxes, {computing} computing.",
    )
    limits = {"memory": "MemoryLimit", "CPU": "CpuCfsQuota", "process": "PidsLimit"}
    if missing := [name for name, key in limits.items() if not info.get(key)]:
        remedy = "Enable those cgroup controllers; a rootless engine needs them delegated."
        yield Finding("Limits", "fault", f"It cannot set {' or '.join(missing)} limits. {remedy}")


def _check_bubblewrap() -> Finding:
    try:
        return Finding("bubblewrap", "ok", f"{find_bubblewrap()} works.")
    except UsageError as error:
        return Finding("bubblewrap", "fault", str(error))
