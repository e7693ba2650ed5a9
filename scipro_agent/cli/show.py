"""`scipro-agent show`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.cli.report import ScoringFlag
from scipro_agent.errors import UsageError
from scipro_agent.terminal import printable

app = typer.Typer()


@app.command()
def show(
    question: Annotated[str, typer.Argument(help="A question's id, such as B1_n20, or a type.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The store.")] = Path("runs"),
    model: Annotated[str | None, typer.Option(metavar="SPEC", help="Only this solver.")] = None,
    mode: Annotated[
        Literal["sandbox", "text", "baseline"] | None, typer.Option(help="Only this mode.")
    ] = None,
    attempt: Annotated[
        int, typer.Option(metavar="N", min=1, help="Which, where several attempts match.")
    ] = 1,
    full: Annotated[bool, typer.Option("--full", help="Shorten nothing.")] = False,
    notebook: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a Jupyter notebook, with its data beside it."),
    ] = None,
    scoring: ScoringFlag = "standard",
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Print one attempt's transcript, or save it as a notebook."""
    from scipro_agent.reports.attempt import print_attempt, print_matches
    from scipro_agent.reports.matches import find_matches

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    matches = find_matches(out.expanduser(), question, selection, model, mode)
    if attempt > len(matches):
        raise UsageError(f"--attempt can be at most {len(matches)} here, not {attempt}.")
    if notebook:
        from scipro_agent.reports.notebook import save_notebook

        print(printable(save_notebook(matches[attempt - 1], notebook.expanduser(), scoring)))
    else:
        print_attempt(matches[attempt - 1], scoring, full=full)
    if len(matches) > 1:
        print_matches(matches, attempt, scoring)
