"""`scipro-agent show`."""

from pathlib import Path
from typing import Annotated

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError
from scipro_agent.terminal import printable

app = typer.Typer()


@app.command()
def show(
    question: Annotated[
        str | None, typer.Argument(help="A question's id, such as B1_n20, or a type.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The store.")] = Path("runs"),
    model: options.Models = None,
    mode: options.Mode = None,
    why: options.Why = None,
    attempt: Annotated[
        int, typer.Option(metavar="N", min=1, help="Which, where several attempts match.")
    ] = 1,
    full: Annotated[bool, typer.Option("--full", help="Shorten nothing.")] = False,
    notebook: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a Jupyter notebook, with its data beside it."),
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a PNG of the answer over the data.")
    ] = None,
    scoring: options.ScoringFlag = "standard",
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Print one attempt's transcript, or save it as a notebook or a picture."""
    from scipro_agent.reports.attempts import find_matches
    from scipro_agent.reports.report import select_records
    from scipro_agent.reports.show import print_attempt, print_matches, save_picture

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    reasons = options.comma_list("--why", why, str, "reasons such as sign or no_answer")
    matches = find_matches(
        select_records([out.expanduser()], selection, model or ()), question, mode, reasons
    )
    if attempt > len(matches):
        raise UsageError(f"--attempt can be at most {len(matches)} here, not {attempt}.")
    match = matches[attempt - 1]
    if picture:
        print(printable(save_picture(match, picture.expanduser())))
    if notebook:
        from scipro_agent.reports.notebook import save_notebook

        print(printable(save_notebook(match, notebook.expanduser(), scoring)))
    elif not picture:
        print_attempt(match, scoring, full=full)
    if len(matches) > 1:
        print()
        heading = f"That was attempt {attempt} of {len(matches):,} that match"
        advice = "Choose with --attempt N, or with --model, --mode or --seed."
        print_matches(matches, heading, advice, scoring)
