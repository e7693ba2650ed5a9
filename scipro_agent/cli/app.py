"""The `scipro-agent` command, and the one place where an error becomes an exit status."""

import sys
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from scipro_agent.cli import doctor, folders, questions, report, run, sandbox, serve, show, store
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.terminal import printable
from scipro_agent.version import VERSION


class _PlainHelp(TyperGroup):
    """The list of commands needs no panels, and loading rich would double the wait for it."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.rich_markup_mode = None
        super().format_help(ctx, formatter)


app = typer.Typer(cls=_PlainHelp, no_args_is_help=True, pretty_exceptions_enable=False)
for commands in (run, report, show, serve, doctor):
    app.add_typer(commands.app)
questions.app.add_typer(folders.app)
app.add_typer(
    questions.app,
    name="questions",
    help="List, plot, export or check questions.",
    no_args_is_help=True,
)
app.add_typer(
    store.app, name="store", help="Mend a store, or check one that was sent.", no_args_is_help=True
)
app.add_typer(
    sandbox.app,
    name="sandbox",
    help="Build the sandbox, or clean up after it.",
    no_args_is_help=True,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"scipro-agent {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """SciPro Arena: can a language model analyse noisy spectra, and does an interpreter help?"""


def main() -> None:
    try:
        app(prog_name="scipro-agent")
    except UsageError as error:
        _fail(error, 2)
    except (InfrastructureError, OSError) as error:
        _fail(error, 1)


def _fail(error: Exception, status: int) -> NoReturn:
    print(f"Error: {printable(str(error))}", file=sys.stderr)
    sys.exit(status)
