"""Folders that are built once, named by their content, and shared between processes."""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import platformdirs
from filelock import FileLock

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.owners import fate, owner

_KINDS = ("packages", "bridge", "base")
_CLAIM_SECONDS = 7 * 24 * 3600


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def cache_root() -> Path:
    """Root's is outside its home, which bubblewrap cannot enter once it has dropped privileges."""
    if chosen := os.environ.get("SCIPRO_CACHE_DIR"):
        return Path(chosen).absolute()
    if os.name == "posix" and os.geteuid() == 0:
        return platformdirs.site_cache_path("scipro-agent")
    return platformdirs.user_cache_path("scipro-agent", appauthor=False)


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Have sole charge of a cached thing, among processes and threads."""
    try:
        if not cache_root().exists():
            cache_root().mkdir(parents=True, exist_ok=True)
            cache_root().chmod(0o755)
        (cache_root() / "locks").mkdir(exist_ok=True)
        with FileLock(cache_root() / "locks" / name):
            yield
    except OSError as error:
        raise UsageError(
            f"Cannot build the sandbox in {cache_root()}: {error}. Free some space, or set "
            "SCIPRO_CACHE_DIR to a folder that you can write to."
        ) from error


def claim(name: str) -> None:
    """Keep `sandbox clean` away from a cached thing while this process lives. Hold its lock."""
    _claims(name).mkdir(parents=True, exist_ok=True)
    _drop_stale_claims(name)
    (_claims(name) / owner()).touch()


def is_unused(name: str) -> bool:
    """Whether it was made through this cache, and no live process has claimed it."""
    _drop_stale_claims(name)
    return _claims(name).exists() and not any(_claims(name).iterdir())


def _claims(name: str) -> Path:
    return cache_root() / "claims" / name


def _drop_stale_claims(name: str) -> None:
    for mark in _claims(name).glob("*"):
        state = fate(mark.name)
        if state == "dead" or (state == "unknown" and _age(mark) > _CLAIM_SECONDS):
            mark.unlink(missing_ok=True)


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The folder of that name, built first if need be. It never exists half built."""
    folder = cache_root() / name
    with locked(name):
        claim(name)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            _open_to_all(partial)
            partial.rename(folder)
    return folder


def remove_unused_folders(keep: Collection[str]) -> list[str]:
    removed = []
    for folder in [path for kind in _KINDS for path in cache_root().glob(f"{kind}-{'?' * 16}*")]:
        if folder.name in keep or not is_unused(folder.stem):
            continue
        with locked(folder.stem):
            if folder.is_dir() and is_unused(folder.stem):
                partial = folder.with_suffix(".partial")
                shutil.rmtree(folder if folder == partial else folder.rename(partial))
                removed.append(folder.name)
    return removed


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return 0.0


def _open_to_all(folder: Path) -> None:
    """Sandboxes run as another user, who must be able to read it whatever the umask is."""
    for path in [folder, *folder.rglob("*")]:
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
