"""The flags that several commands share."""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_args

import typer

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.protocol import BackendName
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.suites.selection import Selection

T = TypeVar("T")


def flag(panel: str, name: str, metavar: str, text: str, choices: Sequence[str] = ()) -> Any:
    return typer.Option(
        name,
        metavar=metavar,
        help=text,
        rich_help_panel=panel,
        show_default=False,
        autocompletion=(lambda: list(choices)) if choices else None,
    )


_flag = partial(flag, "Questions")
_sandbox = partial(flag, "Sandbox")

# Each is a list, since otherwise the last of two values would win in silence.
Suite = Annotated[
    list[str] | None, _flag("--suite", "NAME|PATH", "paper, lab, frontier, a folder or a .py file.")
]
Questions = Annotated[list[str] | None, _flag("--questions", "PATTERNS", "Types or ids: 'A1,B*'.")]
Noise = Annotated[list[str] | None, _flag("--noise", "LEVELS", "Noise levels: 0,0.4.")]
Rung = Annotated[
    list[str] | None, _flag("--rung", "RUNGS", "Frontier rungs, from 1 to 8: 1,2 or 1-4.")
]
Seed = Annotated[
    list[str] | None, _flag("--seed", "SEEDS", "Seeds to pool: 0,1 or 0-24, or secret.")
]
Resolution = Annotated[
    list[str] | None, _flag("--resolution", "SIZE", "small, medium, large or a number of columns.")
]
Intensity = Annotated[list[int] | None, _flag("--intensity", "N", "The brightest pixel's value.")]

Sandbox = Annotated[
    list[str] | None,
    _sandbox(
        "--sandbox",
        "NAME",
        "auto, docker, bubblewrap, or local (no isolation).",
        get_args(BackendName),
    ),
]
Packages = Annotated[
    list[str] | None, _sandbox("--packages", "PINS", "More packages: 'lmfit==1.3.4'.")
]
MaxTurns = Annotated[list[int] | None, _sandbox("--max-turns", "N", "Turns in an attempt (30).")]
CellTimeout = Annotated[
    list[float] | None, _sandbox("--cell-timeout", "SECONDS", "For a cell or script (120).")
]
TimeLimit = Annotated[
    list[float] | None, _sandbox("--time-limit", "SECONDS", "For all cells (3600; frontier 1200).")
]
Images = Annotated[bool, _sandbox("--images", "", "Show the model its plots.")]
InlineTables = Annotated[bool, _sandbox("--inline-tables", "", "Put the tables in the prompt too.")]

Out = Annotated[
    list[str] | None, flag("Run", "--out", "DIR", "The store, which accumulates (runs).")
]
Repeats = Annotated[
    list[int] | None, flag("Run", "--repeats", "N", "Attempts by a model at each question (1).")
]
NoBaselines = Annotated[bool, flag("Run", "--no-baselines", "", "Do not add classic and guess.")]

Models = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="GLOB", help="Only these solvers, as a report names them."),
]
Mode = Annotated[
    Literal["sandbox", "text", "image", "baseline"] | None, typer.Option(help="Only this mode.")
]
Why = Annotated[
    list[str] | None,
    typer.Option(metavar="REASONS", help="Only attempts that ended so: far, sign, no_answer, …"),
]
ScoringFlag = Annotated[
    Literal["standard", "authors", "gaussian"],
    typer.Option(help="The Lorentzian at our widths or at the authors', or a Gaussian at ours."),
]

_ADDING_UP = ("model", "mode", "packages", "questions", "noise", "seed", "rung")


def given(context: typer.Context, besides: Collection[str]) -> dict[str, Any]:
    """The flags that were given, by name. One that takes a single value has just that."""
    flags = {}
    for name, value in context.params.items():
        value = list(value) if isinstance(value, tuple) else value
        if name not in besides and value is not None and value is not False and value != []:
            dashed = "--" + name.replace("_", "-")
            flags[name] = value if name in _ADDING_UP else only_one(dashed, value)
    return flags


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def selection(
    suite: list[str] | str | None,
    questions: list[str] | None,
    noise: list[str] | None,
    seed: list[str] | None,
    resolution: list[str] | str | None,
    intensity: list[int] | int | None,
    rung: list[str] | None,
) -> "Selection":
    """The selection that the flags make. A list adds up when its flag is given twice."""
    from scipro_agent.suites.selection import Selection

    seeds = comma_list("--seed", seed, _seeds, "whole numbers from 0 (0,1 or 0-24), or secret")
    rungs = comma_list("--rung", rung, _span, "whole numbers, such as 1,2 or 1-4")
    return Selection(
        suite=only_one("--suite", suite),
        patterns=comma_list("--questions", questions, str, "types or ids, such as 'A1,B*'"),
        noise=comma_list("--noise", noise, finite, "numbers, such as 0,0.4"),
        seeds=_numbers("--seed", [span for span in seeds if span is not None]),
        resolution=only_one("--resolution", resolution),
        intensity=only_one("--intensity", intensity),
        rungs=_numbers("--rung", rungs),
        secret=None in seeds,
    )


def only_one(flag: str, given: list[T] | T | None) -> T | None:
    """The value of a flag that takes one. Giving it again is refused, unless with the same."""
    if not isinstance(given, list):
        return given
    if len(values := list(dict.fromkeys(given))) > 1:
        # An address may hold a password.
        shown = "two" if "://" in str(values) else f"{values[0]!r} and {values[1]!r}"
        raise UsageError(
            f"{flag} takes one value, and was given {shown}. An experiment file takes several."
        )
    return values[0] if values else None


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
        shown = text if len(text) <= 60 else f"{text[:60]}…"
        raise UsageError(f"{flag} takes {wanted}, not {shown!r}.")
    return tuple(dict.fromkeys(items))


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _seeds(text: str) -> range | None:
    """The seeds that one item names, or None for the secret one."""
    return None if text == "secret" else _span(text)


def _span(text: str) -> range:
    """The numbers that "3" or "3-7" names."""
    first, dash, last = text.partition("-")
    if not (span := range(int(first), int(last if dash else first) + 1)):
        raise ValueError(text)
    return span


def _numbers(flag: str, spans: Iterable[range]) -> tuple[int, ...]:
    from scipro_agent.suites.selection import MOST_SEEDS

    numbers: dict[int, None] = {}
    for number in chain.from_iterable(spans):
        numbers[number] = None
        if len(numbers) > MOST_SEEDS:
            raise UsageError(f"{flag} takes at most {MOST_SEEDS:,} numbers at a time.")
    return tuple(numbers)
