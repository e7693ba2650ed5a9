"""The source of a baseline or of a user's script."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from scipro_agent.errors import UsageError

BASELINES = {"classic": "classic", "guess": "guess", "model-fit": "model_fit"}
MAX_SCRIPT_BYTES = 1_000_000


@dataclass(frozen=True)
class Program:
    name: str
    module: str
    """The module that defines `solve`."""
    sources: Mapping[str, bytes]

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("baseline/")

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.sources.items())).encode()).hexdigest()[:16]


def baseline(spec: str) -> Program:
    """One baseline's package, and the modules that all of them share."""
    if not (package := BASELINES.get(spec.removeprefix("baseline/"))):
        known = ", ".join(f"baseline/{name}" for name in BASELINES)
        raise UsageError(f"There is no baseline {spec!r}. Choose from {known}.")
    top = "scipro_baselines"
    root = Path(import_module(top).__path__[0])
    paths = sorted([*root.glob("*.py"), *(root / package).rglob("*.py")])
    sources = {f"{top}/{path.relative_to(root).as_posix()}": path.read_bytes() for path in paths}
    return Program(spec, f"{top}.{package}", sources)


def script(spec: str) -> Program:
    path = Path(spec.removeprefix("script/")).expanduser()
    if not path.is_file():
        raise UsageError(
            f"There is no script at {path}. Write script/PATH.py, such as script/fit.py or, "
            "for an absolute path, script//home/me/fit.py."
        )
    if path.stat().st_size > MAX_SCRIPT_BYTES:
        raise UsageError(f"{path} is larger than a script may be ({MAX_SCRIPT_BYTES:,} bytes).")
    try:
        return Program(spec, "user_script", {"user_script.py": path.read_bytes()})
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
