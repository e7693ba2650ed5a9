"""The question flags, which `run`, `questions`, `report` and `show` share."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from scipro_agent.errors import UsageError

if TYPE_CHECKING:
    from scipro_agent.suites.selection import Selection

T = TypeVar("T")


def _flag(name: str, metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Questions", show_default=False
    )
    return option


Suite = Annotated[str | None, _flag("--suite", "NAME|DIR", "paper, lab, frontier or a folder.")]
Questions = Annotated[list[str] | None, _flag("--questions", "PATTERNS", "Types or ids: 'A1,B*'.")]
Noise = Annotated[list[str] | None, _flag("--noise", "LEVELS", "Noise levels: 0,0.4.")]
Rung = Annotated[list[str] | None, _flag("--rung", "RUNGS", "Frontier rungs, from 1 to 8: 1,2.")]
Seed = Annotated[list[str] | None, _flag("--seed", "SEEDS", "Seeds, which are pooled: 0,1,2.")]
Resolution = Annotated[
    str | None, _flag("--resolution", "SIZE", "small, medium, large or a number of columns.")
]
Intensity = Annotated[int | None, _flag("--intensity", "N", "The brightest pixel's value.")]


def selection(
    suite: str | None,
    questions: list[str] | None,
    noise: list[str] | None,
    seed: list[str] | None,
    resolution: str | None,
    intensity: int | None,
    rung: list[str] | None,
) -> "Selection":
    from scipro_agent.suites.selection import Selection

    return Selection(
        suite=suite,
        patterns=comma_list("--questions", questions, str, "types or ids, such as 'A1,B*'"),
        noise=comma_list("--noise", noise, finite, "numbers, such as 0,0.4"),
        seeds=comma_list("--seed", seed, int, "whole numbers, such as 0,1"),
        resolution=resolution,
        intensity=intensity,
        rungs=comma_list("--rung", rung, int, "whole numbers, such as 1,2"),
    )


def comma_list(
    flag: str, given: list[str] | str | None, read: Callable[[str], T], wanted: str
) -> tuple[T, ...]:
    """The distinct items of a comma-separated flag, in their order."""
    if given is None:
        return ()
    text = given if isinstance(given, str) else ",".join(given)
    try:
        items = [read(item.strip()) for item in text.split(",") if item.strip()]
    except ValueError:
        items = []
    if not items:
        raise UsageError(f"{flag} takes {wanted}, not {text!r}.")
    return tuple(dict.fromkeys(items))


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
