"""`scipro-agent sandbox build` and `clean`."""

import sys
from typing import Annotated

import typer

from scipro_agent.sandboxes.protocol import BackendName
from scipro_agent.terminal import printable

app = typer.Typer()


@app.command()
def build(
    sandbox: Annotated[BackendName, typer.Option(help="The back end to build for.")] = "auto",
) -> None:
    """Build the sandbox now, as the first run would, and try it out."""
    from scipro_agent.sandboxes.backends import choose_backend
    from scipro_agent.sandboxes.upkeep import try_out

    backend = choose_backend(
        sandbox, trusted=False, say=lambda line: print(printable(line), file=sys.stderr)
    )
    try_out(backend)
    print(f"Ready: {backend.image}")


@app.command()
def clean(
    everything: Annotated[
        bool, typer.Option("--all", help="The current image and packages too, unless in use.")
    ] = False,
) -> None:
    """Remove abandoned containers, and outdated images and packages. Whatever is in use stays."""
    from scipro_agent.sandboxes import upkeep

    upkeep.clean(lambda line: print(printable(line)), everything=everything)
