"""The task's -T arguments, and how bad ones are refused."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

import click
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.runs.settings import Options, Settings, validate
from scipro_agent.scoring.truth import Scoring
from scipro_agent.terminal import printable

_SANDBOX = ("sandbox", "max_turns", "cell_timeout", "time_limit", "images", "inline_tables")


def _listed(given: object) -> object:
    """Inspect hands over `0.4` as a number, and `0,0.4` as a list of strings."""
    if isinstance(given, str):
        return given.split(",")
    return [given] if isinstance(given, int | float) else given


T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(_listed), Field(min_length=1)]


class Arguments(BaseModel):
    """All but the sandbox's, which are a run's `Settings`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    mode: Literal["sandbox", "text"] = "sandbox"
    suite: str | Path = "paper"
    questions: Several[str] = []
    noise: Several[float] = []
    seed: Several[int] = []
    resolution: str | None = None
    intensity: int | None = None
    scoring: Scoring = "standard"


_NAMES = (*Arguments.model_fields, *_SANDBOX)


class Refusal(UsageError, click.ClickException):
    """Inspect's command line prints one of these without a traceback."""

    exit_code = 2


def read_arguments(given: Mapping[str, Any]) -> tuple[Arguments, Settings]:
    # Inspect would only warn, and a misspelt filter would then pay for every question.
    if unknown := [name for name in given if name not in _NAMES]:
        raise UsageError(f"The task has no argument {unknown[0]!r}. Use {', '.join(_NAMES)}.")
    try:
        arguments = Arguments.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise UsageError(f"--{name} cannot be {given[name]!r}. {fault['msg']}.") from None
    return arguments, validate(cast(Options, {name: given.get(name) for name in _SANDBOX}))


def read_scoring(scoring: str) -> Scoring:
    with refusing():
        return read_arguments({"scoring": scoring})[0].scoring


@contextmanager
def refusing() -> Iterator[None]:
    """Our messages name flags, which here are spelt as task arguments."""
    try:
        yield
    except (UsageError, InfrastructureError) as error:
        flags = "|".join(name.replace("_", "-") for name in _NAMES)
        message = re.sub(rf"--({flags})\b", lambda m: f"-T {m[1].replace('-', '_')}", str(error))
        raise Refusal(printable(message.replace("-T sandbox local", "-T sandbox=local"))) from None
