"""The pinned packages that every back end runs, and their installation on the host."""

import functools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.backend import Say
from scipro_agent.sandboxes.cache import cached_folder, digest

SOURCES = Path(str(files("scipro_sandbox")))
_REQUIREMENTS = SOURCES / "requirements.txt"
_PIN = re.compile(r"([a-z0-9](?:[a-z0-9._-]*[a-z0-9])?) *== *([0-9][a-z0-9.!+]*)")
_MOST_EXTRAS = 50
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


def parse_requirements(given: Iterable[str]) -> tuple[str, ...]:
    """The extra packages of `--packages`, as sorted `name==version`. Raises UsageError.

    The version must be exact, since attempts are keyed on it.
    """
    versions: dict[str, str] = {}
    for entry in filter(None, (part.strip() for text in given for part in str(text).split(","))):
        if not (pin := _PIN.fullmatch(entry.lower())):
            raise UsageError(
                f"--packages takes names with exact versions, such as lmfit==1.3.4, and not "
                f"{entry[:80]!r}. `pip index versions NAME` lists a package's versions."
            )
        name, version = _canonical(pin[1]), pin[2]
        if (fixed := pinned_packages().get(name, version)) != version:
            raise UsageError(f"Every sandbox has {name} {fixed}, which --packages cannot change.")
        if versions.setdefault(name, version) != version:
            raise UsageError(f"--packages gives two versions of {name}. Keep one.")
    if len(versions) > _MOST_EXTRAS:
        raise UsageError(f"--packages takes at most {_MOST_EXTRAS} packages.")
    told = told_packages()
    return tuple(f"{name}=={versions[name]}" for name in sorted(versions) if name not in told)


def packages_name(python: Python, extras: Sequence[str] = ()) -> str:
    return f"packages-{digest(sorted(pinned_packages().items()), python, *extras)}"


def packages_folder(python: Python, say: Say, extras: Sequence[str] = ()) -> Path:
    """The pins and extras, for PYTHONPATH. They are compiled if `python` is the running one."""
    if python.version not in _WITH_WHEELS:
        raise UsageError(
            f"This sandbox would run Python {python.version}, and its pinned packages are for "
            f"{_WITH_WHEELS[0]} to {_WITH_WHEELS[-1]}. Install scipro-agent under one of those, or "
            "use Docker with SCIPRO_BASE_IMAGE unset and a registry in reach."
        )
    install = functools.partial(_install, python, extras, say)
    return cached_folder(packages_name(python, extras), install)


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


def _install(python: Python, extras: Sequence[str], say: Say, folder: Path) -> None:
    versions = pinned_packages() | (_resolve(python, extras, folder) if extras else {})
    say(f"Installing the sandbox's {len(versions)} packages for Python {python.version}…")
    _pip_install(
        python,
        folder,
        ["--no-deps", "--no-compile", *map("==".join, versions.items())],
        "pip could not install the sandbox's packages: {}\nCheck the disk and that pip reaches a "
        "package index, then run `scipro-agent sandbox build`.",
    )
    # Test suites are half of the files, and would take most of the time to compile and copy. An
    # extra package may import its own.
    suites = [suite for name in told_packages() for suite in folder.glob(f"{name}/**/tests")]
    for unused in [folder / "bin", *suites]:
        shutil.rmtree(unused, ignore_errors=True)
    if python == HOST_PYTHON:
        say("Compiling them…")
        compile_folder(folder)


def _resolve(python: Python, extras: Sequence[str], folder: Path) -> dict[str, str]:
    """The extra packages and all that they need, at versions that suit the pins."""
    report = _pip_install(
        python,
        folder,
        ["--dry-run", "--report", "-", "--constraint", str(_REQUIREMENTS), *extras],
        "pip could not resolve --packages: {}\nCheck the names and versions. Each needs a wheel "
        f"for Python {python.version}, and must work with the sandbox's own packages.",
    )
    found = [package["metadata"] for package in json.loads(report)["install"]]
    return {_canonical(package["name"]): package["version"] for package in found}


def _pip_install(python: Python, folder: Path, arguments: Sequence[str], failure: str) -> str:
    """What pip printed. It takes wheels only, so that no package's code runs on the host."""
    command = [sys.executable, "-m", "pip", "install", "--target", str(folder), "--quiet"]
    command += ["--only-binary=:all:", "--no-input", "--no-user"]
    if python != HOST_PYTHON:
        command += ["--python-version", python.version, "--implementation", "cp"]
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 37))]
        command += [f"--platform={tag}_{python.machine}" for tag in tags]
    result = subprocess.run(
        [*command, *arguments],
        env=os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_REQUIRE_VIRTUALENV": "0"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        # After a conflict, the last line is only a link.
        lines = [line for line in result.stderr.splitlines() if "ResolutionImpossible" not in line]
        raise UsageError(failure.format([*filter(None, ["no message", *lines])][-1]))
    return result.stdout


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
