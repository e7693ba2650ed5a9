"""`scipro-agent report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError

app = typer.Typer()

ScoringFlag = Annotated[
    Literal["standard", "authors"],
    typer.Option(help="The Lorentzian's widths: ours, or those of the authors' scorer."),
]
_DIMENSIONS = "tier,task,type,noise,resolution"


@app.command()
def report(
    stores: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Stores to report together.", show_default="runs"),
    ] = None,
    form: Annotated[
        Literal["table", "csv", "json", "markdown", "html"],
        typer.Option("--format", help="csv has one row for each attempt; html is one page."),
    ] = "table",
    scoring: ScoringFlag = "standard",
    by: Annotated[
        str | None, typer.Option(metavar="GROUPS", help=f"Breakdowns, any of {_DIMENSIONS}.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here instead of to stdout.")
    ] = None,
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
    from scipro_agent.reports.formats import render, save
    from scipro_agent.reports.report import why_empty
    from scipro_agent.reports.terminal import print_records
    from scipro_agent.runs.store.records import read_records

    dimensions = options.comma_list("--by", by, str, f"any of {_DIMENSIONS}")
    check_dimensions(dimensions)
    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    records = read_records([store.expanduser() for store in stores or [Path("runs")]], selection)
    if records.unselected and not records.places:
        raise UsageError(why_empty(records))
    if not records.attempts and form in ("csv", "json"):
        print(why_empty(records), file=sys.stderr)
    if output:
        save(output.expanduser(), render(records, form, scoring, dimensions))
    elif form == "table":
        print_records(records, scoring, dimensions)
    else:
        sys.stdout.buffer.write(render(records, form, scoring, dimensions))
        sys.stdout.flush()
