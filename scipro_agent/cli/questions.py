"""`questions list` and `questions plot`: a look at the questions before any is paid for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scipro_agent.cli import options
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.suites.question import Question
    from scipro_agent.suites.selection import Selection

app = typer.Typer()


@app.command("list")
def list_questions(
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """List questions: what each asks for, and how large it is."""
    from rich.console import Console

    from scipro_agent.reports.listing import footnote, question_table

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    if selection.suite == "frontier":
        from scipro_agent.reports.frontier import ladder_listing
        from scipro_agent.suites.frontier import plan_suite

        Console().print(ladder_listing(plan_suite(selection)))
        return
    with _counted(selection) as selected:
        table = question_table(selected)
    Console().print(table, footnote(table.row_count))


@app.command()
def plot(
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="A PNG. Past 135 questions, NAME-2.png and so on follow."
        ),
    ] = Path("spectra.png"),
) -> None:
    """Plot each question's test dataset, with the truth drawn over it."""
    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    with _counted(selection) as selected:
        from scipro_agent.reports.sheet import write_sheets

        paths = list(write_sheets(selected, out.expanduser()))
    for path in paths:
        print(f"Wrote {printable(str(path))}")


@contextmanager
def _counted(selection: "Selection") -> Iterator[Iterator["Question"]]:
    """The selected questions, counted off on a terminal as they are taken."""
    from rich.console import Console

    from scipro_agent.suites.select import select

    questions = select(selection)
    with Console(stderr=True).status("Question 1") as status:

        def counting() -> Iterator["Question"]:
            for number, question in enumerate(questions, 1):
                status.update(f"Question {number}")
                yield question

        yield counting()
