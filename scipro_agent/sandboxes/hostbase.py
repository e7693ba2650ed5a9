"""A minimal root file system made from the running interpreter, for want of a registry.

It holds the interpreter, its standard library, a shell with the usual tools, and the shared
libraries that those and the pinned packages need. The interpreter's site-packages stay out: they
may hold the simulator. Docker imports it as an image, and bubblewrap uses it as it is.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.backend import NOBODY, Say
from scipro_agent.sandboxes.cache import cached_folder, digest
from scipro_agent.sandboxes.packages import (
    HOST_PYTHON,
    compile_folder,
    packages_folder,
    packages_name,
)

_TOOLS = """awk basename bash cat chmod chown cp cut date df dirname du echo env false find grep
gzip head id kill ln ls mkdir mktemp mv printf pwd rm sed seq sh sleep sort stat tail tar tee test
timeout tmux touch tr true uname uniq wc which xargs yes"""
_LEFT_OUT = """site-packages dist-packages sitecustomize.* usercustomize.* test tests idlelib
tkinter _tkinter* turtledemo ensurepip lib2to3 config-3* _test* *.opt-?.pyc"""
PYTHONPATH = "/opt/bridge:/opt/packages"
_MOUNT_POINTS = ("data", "dev", "proc", "run", "tmp", "opt/packages", "opt/bridge")


def interpreter() -> Path:
    """The real program behind any virtual environment."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def base_name(extras: Sequence[str] = ()) -> str:
    recipe = Path(__file__).read_bytes()
    return f"base-{digest(sys.version, interpreter(), packages_name(HOST_PYTHON, extras), recipe)}"


def base_folder(say: Say, extras: Sequence[str] = ()) -> Path:
    if sys.platform != "linux" or not shutil.which("ldd"):
        raise UsageError(
            "A sandbox can be made from this machine's Python only on Linux, with ldd."
        )
    return cached_folder(base_name(extras), functools.partial(_assemble, say, extras))


def _assemble(say: Say, extras: Sequence[str], root: Path) -> None:
    packages = packages_folder(HOST_PYTHON, say, extras)
    say(f"Making a base from this machine's Python {HOST_PYTHON.version}…")
    _lay_out(root)
    stdlib = Path(os.__file__).parent
    programs = {name: Path(path) for name in _TOOLS.split() if (path := _system_tool(name))}
    programs["python3"] = interpreter()
    for name, program in programs.items():
        shutil.copy2(program, root / "usr/bin" / name)
    copy_standard_library(stdlib, copy := root / "usr/lib" / stdlib.name)
    extensions = Path(sysconfig.get_config_var("DESTSHARED") or "")
    if not (copy / "lib-dynload").exists() and extensions.name == "lib-dynload":
        shutil.copytree(extensions, copy / "lib-dynload")
    compile_folder(copy)
    modules = [stdlib / module.relative_to(copy) for module in copy.glob("lib-dynload/*.so")]
    binaries = [interpreter(), *modules, *packages.rglob("*.so"), *programs.values()]
    _copy_libraries(binaries, root, skip=packages)


def copy_standard_library(source: Path, copy: Path) -> None:
    """Without whatever has been installed into it."""
    left_out = shutil.ignore_patterns(*_LEFT_OUT.split())
    shutil.copytree(source, copy, ignore=left_out, ignore_dangling_symlinks=True)


def _system_tool(name: str) -> str | None:
    return shutil.which(name, path=os.defpath) or shutil.which(name)


def _lay_out(root: Path) -> None:
    """Every library goes in /usr/lib, and each distribution's name for that folder leads there."""
    for folder in ("usr/bin", "usr/lib", "etc", *_MOUNT_POINTS):
        (root / folder).mkdir(parents=True)
    links = {"bin": "usr/bin", "lib": "usr/lib", "lib64": "usr/lib", "usr/lib64": "lib"}
    for name, target in (links | {"usr/bin/python": "python3"}).items():
        (root / name).symlink_to(target)
    (root / "etc/passwd").write_text(
        f"root:x:0:0::/:/bin/sh\nnobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n"
    )
    (root / "etc/group").write_text(f"root:x:0:\nnogroup:x:{NOBODY}:\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")


def _copy_libraries(binaries: list[Path], root: Path, skip: Path) -> None:
    """The first library of each name wins, so the interpreter's own come before the system's."""
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    for needed, found in re.findall(r"^\t(?:(.+) => )?(/.+) \(0x", listing, re.MULTILINE):
        if Path(found).resolve().is_relative_to(skip.resolve()):
            continue
        # The loader is asked for by its full path, and the rest by name.
        wanted = needed or found
        is_loader = Path(wanted).name.startswith("ld") and wanted.startswith("/")
        target = root / wanted[1:] if is_loader else root / "usr/lib" / Path(wanted).name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(found, target)
