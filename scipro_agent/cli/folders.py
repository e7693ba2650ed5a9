"""`questions export` and `questions check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.suites.folders import Checked

app = typer.Typer()


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an earlier export.")],
    form: Annotated[
        Literal["folders", "harbor"], typer.Option("--format", help="harbor writes its tasks.")
    ] = "folders",
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Write questions as folders, which --suite DIR reads back, or as Harbor's tasks."""
    from scipro_agent.suites.folders import export_suite
    from scipro_agent.suites.select import select

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    if form == "harbor":
        from scipro_agent.integrations.harbor import export_tasks
        from scipro_agent.runs.secret_seeds import folder_seed, select_secretly

        selected = select_secretly(selection, lambda: [folder_seed()])
        count = export_tasks(selected, out.expanduser(), options.say)
    else:
        count = export_suite(selection, select(selection), out)
    typer.echo(f"Wrote {_counted(count, 'question')} to {printable(str(out))}.")


@app.command()
def check(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A suite, one question, or a simulator.")
    ],
    questions: options.Questions = None,
    noise: options.Noise = None,
    resolution: options.Resolution = None,
) -> None:
    """Show how a folder of questions is read, and every fault in it."""
    from scipro_agent.suites.folders import check_suite
    from scipro_agent.suites.selection import BUILT_IN_SUITES

    suite = f"./{folder}" if str(folder) in BUILT_IN_SUITES else str(folder)
    total = warnings = faulty = 0
    for checked in check_suite(
        options.selection(suite, questions, noise, None, resolution, None, None)
    ):
        _show(checked)
        total += 1
        warnings += len(checked.found.warnings)
        faulty += bool(checked.found.faults)
    if faulty:
        raise UsageError(f"{faulty} of {_counted(total, 'question')} cannot run: see the faults.")
    typer.echo(f"{_counted(total, 'question')} ready to run, with {_counted(warnings, 'warning')}.")


def _show(checked: "Checked") -> None:
    found = checked.found
    typer.echo(
        typer.style(printable(checked.id), bold=True) + printable(f"  {checked.asks}").rstrip()
    )
    for prefix, remarks in (
        ("", found.notes),
        (typer.style("warning: ", fg="yellow"), found.warnings),
        (typer.style("fault: ", fg="red"), found.faults),
    ):
        for remark in remarks:
            typer.echo(f"  {prefix}{printable(remark)}")
    typer.echo()


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"
