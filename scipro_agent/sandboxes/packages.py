"""The pinned packages that every back end runs, and their installation on the host."""

import functools
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.backend import Say
from scipro_agent.sandboxes.cache import cached_folder, digest

SOURCES = Path(str(files("scipro_sandbox")))
_REQUIREMENTS = SOURCES / "requirements.txt"
_WITH_WHEELS = ("3.11", "3.12", "3.13", "3.14")


@dataclass(frozen=True)
class Python:
    """The interpreter that packages are installed for."""

    version: str
    system: str
    machine: str


HOST_PYTHON = Python("{}.{}".format(*sys.version_info), sys.platform, platform.machine())


def pinned_packages() -> dict[str, str]:
    """Each package in a sandbox, with its version."""
    return dict(re.findall(r"^([\w.-]+)==(\S+)$", _REQUIREMENTS.read_text("utf-8"), re.MULTILINE))


def told_packages() -> dict[str, str]:
    """The packages that a model is told of, with their versions. Attempts are keyed on these."""
    pins = pinned_packages()
    return {name: pins[name] for name in ("numpy", "scipy", "pandas", "matplotlib")}


def packages_name(python: Python) -> str:
    return f"packages-{digest(sorted(pinned_packages().items()), python)}"


def packages_folder(python: Python, say: Say) -> Path:
    """A folder of the pins for PYTHONPATH. It is compiled if `python` is like the running one."""
    if python.version not in _WITH_WHEELS:
        raise UsageError(
            f"This sandbox would run Python {python.version}, and its pinned packages are for "
            f"{_WITH_WHEELS[0]} to {_WITH_WHEELS[-1]}. Install scipro-agent under one of those, or "
            "use Docker with SCIPRO_BASE_IMAGE unset and a registry in reach."
        )
    return cached_folder(packages_name(python), functools.partial(_install, python, say))


def bridge_name() -> str:
    sources = [path.read_bytes() for path in sorted(SOURCES.glob("*.py"))]
    return f"bridge-{digest(sources, HOST_PYTHON)}"


def bridge_folder() -> Path:
    """A folder for PYTHONPATH with the bridge in it and nothing else of ours."""

    def copy(folder: Path) -> None:
        (package := folder / "scipro_sandbox").mkdir()
        for source in SOURCES.glob("*.py"):
            shutil.copy(source, package)
        shutil.copy(SOURCES / "sitecustomize.py", folder)
        compile_folder(folder)

    return cached_folder(bridge_name(), copy)


def compile_folder(folder: Path) -> None:
    subprocess.run(
        [sys.executable, "-I", "-m", "compileall", "-qq", "-j0", str(folder)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _install(python: Python, say: Say, folder: Path) -> None:
    say(f"Installing the sandbox's {len(pinned_packages())} packages for Python {python.version}…")
    command = [sys.executable, "-m", "pip", "install", "--target", str(folder), "--quiet"]
    command += ["--no-deps", "--no-compile", "--only-binary=:all:", "--no-input", "--no-user"]
    if python != HOST_PYTHON:
        command += ["--python-version", python.version, "--implementation", "cp"]
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 37))]
        command += [f"--platform={tag}_{python.machine}" for tag in tags]
    result = subprocess.run(
        [*command, "--requirement", str(_REQUIREMENTS)],
        env=os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_REQUIRE_VIRTUALENV": "0"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or ["no message"])[-1]
        raise UsageError(
            f"pip could not install the sandbox's packages: {cause}\nCheck the disk and that pip "
            "reaches a package index, then run `scipro-agent sandbox build`."
        )
    # Test suites are half of the files, and would take most of the time to compile and copy.
    for unused in [folder / "bin", *folder.glob("**/tests")]:
        shutil.rmtree(unused, ignore_errors=True)
    if python == HOST_PYTHON:
        say("Compiling them…")
        compile_folder(folder)
