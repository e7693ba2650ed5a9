"""Finding and removing what a killed run left behind, and nothing that is in use."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scipro_agent.sandboxes.owners import fate, owner

if TYPE_CHECKING:
    from docker import APIClient

OWNER_LABEL = "scipro-agent.owner"
_FOLDER_PREFIX = "scipro@"
_START_SECONDS = 3600


def labels() -> dict[str, str]:
    return {OWNER_LABEL: owner()}


def sweep_containers(api: "APIClient") -> int:
    """A bridge leaves when its harness dies, so these were mostly created and never started."""
    from docker.errors import APIError

    removed = 0
    for container in api.containers(all=True, filters={"label": OWNER_LABEL}):
        if _abandoned(container):
            with contextlib.suppress(APIError):  # It is on its way out, or another sweep has it.
                api.remove_container(container["Id"], force=True)
                removed += 1
    return removed


def _abandoned(container: dict[str, Any]) -> bool:
    if fate(container["Labels"][OWNER_LABEL]) == "dead":
        return True
    # Whoever owns it, a container that has not started in an hour never will.
    stopped = container["State"] in ("created", "exited", "dead")
    return bool(stopped and time.time() - container["Created"] > _START_SECONDS)


def make_folder() -> Path:
    """A temporary folder for a sandbox on the host."""
    return Path(tempfile.mkdtemp(prefix=f"{_FOLDER_PREFIX}{owner()}@"))


def remove_folder(folder: Path) -> None:
    for parent, children, _ in os.walk(folder):  # A cell may have locked its own folders.
        for child in (Path(parent, name) for name in children):
            with contextlib.suppress(OSError):
                if not child.is_symlink():
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def sweep_folders() -> int:
    folders = Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*@*")
    abandoned = [
        folder
        for folder in folders
        if not folder.is_symlink() and fate(folder.name.split("@")[1]) == "dead"
    ]
    for folder in abandoned:
        remove_folder(folder)
    return len(abandoned)
