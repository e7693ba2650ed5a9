"""`scipro-agent report` and `compare`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.runs.store.records import NamedStore

app = typer.Typer()

_GROUPS = "tier, task, type, noise, resolution, rung, seed, turns, tokens, or a pair: tier:noise"
_TruthFrom = Annotated[
    str | None, typer.Option(metavar="DIR", help="Whose truths hold, where stores disagree.")
]
_EXIT_STATUS = {"no worse": 0, "incomplete": 1, "worse": 3, "undecided": 4}


@app.command()
def report(
    stores: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[[NAME=]DIR]...",
            help="Stores to report together. A NAME sets one's solvers apart.",
            show_default="runs",
        ),
    ] = None,
    form: Annotated[
        Literal["table", "csv", "json", "markdown", "html"] | None,
        typer.Option("--format", help="By default that of --output's suffix, or a table."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here instead of to stdout.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write figures and a LaTeX table here.")
    ] = None,
    model: options.Models = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="GROUPS", help=f"Breakdowns: {_GROUPS}.")
    ] = None,
    versus: Annotated[
        str | None, typer.Option(metavar="SOLVER", help="Pair every other solver with this one.")
    ] = None,
    common: Annotated[
        bool, typer.Option("--common", help="Only questions that every solver has a score on.")
    ] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Aggregates only: no seed, answer, address or path.")
    ] = False,
    scoring: options.ScoringFlag = "standard",
    truth_from: _TruthFrom = None,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Compare the solvers in one or more stores. It makes no request."""
    from scipro_agent.reports.breakdowns import check_dimensions
    from scipro_agent.reports.document import report_blocks
    from scipro_agent.reports.formats import format_of, render, save
    from scipro_agent.reports.public import publishable
    from scipro_agent.reports.report import build_report, select_records, why_empty
    from scipro_agent.reports.terminal import print_blocks

    dimensions = options.comma_list("--by", by, str, _GROUPS)
    check_dimensions(dimensions)
    form = form or (format_of(output) if output else "table")
    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    records = select_records(_named(stores or ["runs"]), selection, model or (), truth_from)
    records = publishable(records) if public else records
    if not records.attempts and (figures or form in ("csv", "json")):
        print(why_empty(records), file=sys.stderr)
    if output:
        save(output.expanduser(), render(records, form, scoring, dimensions, versus, common=common))
    elif form == "table":
        print_blocks(
            report_blocks(build_report(records, scoring, dimensions, versus, common=common))
        )
    else:
        sys.stdout.buffer.write(render(records, form, scoring, dimensions, versus, common=common))
        sys.stdout.flush()
    if figures:
        from scipro_agent.reports.figures import write_figures

        written = write_figures(build_report(records, scoring, common=common), figures.expanduser())
        options.say(f"Wrote {len(list(written)):,} files to {figures}.")


def _named(arguments: list[str]) -> list["NamedStore"]:
    from scipro_agent.runs.store.records import NamedStore

    stores = []
    for text in arguments:
        name, is_named, path = text.partition("=")
        if not (is_named and name and path) or "/" in name or Path(text).exists():
            name, path = "", text
        stores.append(NamedStore(name, Path(path).expanduser()))
    return stores


@app.command()
def compare(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A store with one model, or DIR:MODEL.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Likewise.")],
    margin: Annotated[float, typer.Option(help="The loss of score that you would accept.")] = 0.05,
    detect: Annotated[
        float | None, typer.Option(help="Plan a run that would find a change of this size.")
    ] = None,
    model: options.Models = None,
    mode: options.Mode = None,
    scoring: options.ScoringFlag = "standard",
    truth_from: _TruthFrom = None,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Is NEW worse than OLD? Exits with 0 for no worse, 3 worse, 4 undecided, 1 incomplete."""
    from scipro_agent.reports import comparison
    from scipro_agent.reports.terminal import print_blocks

    if not 0 <= margin <= 1:
        raise UsageError(f"--margin takes a score from 0 to 1, not {margin:g}.")
    if detect is not None and not 0.001 <= detect <= 1:
        raise UsageError(f"--detect takes a score from 0.001 to 1, not {detect:g}.")
    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    sides = [_side(text, model or []) for text in (old, new)]
    found = comparison.compare(sides, selection, mode, scoring, truth_from)
    if detect is not None:
        print_blocks(list(comparison.size_blocks(found, detect)))
        return
    print_blocks(comparison.verdict_blocks(found, margin))
    raise typer.Exit(_EXIT_STATUS[found.verdict(margin)])


def _side(text: str, models: list[str]) -> tuple[Path, list[str]]:
    """A folder's name may hold a colon, and so may a model's."""
    from scipro_agent.runs.store.reader import holds_store

    for end in [len(text), *(index for index, letter in enumerate(text) if letter == ":")]:
        if holds_store(path := Path(text[:end]).expanduser()):
            return path, [text[end + 1 :]] if text[end + 1 :] else models
    raise UsageError(f"There is no store at {printable(text)}. Give DIR or DIR:MODEL.")
