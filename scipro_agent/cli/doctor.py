"""`scipro-agent doctor`: is this machine ready for a run?"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.sandboxes.upkeep import Finding

app = typer.Typer()

_STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


@app.command()
def doctor() -> None:
    """Check Docker, the image, bubblewrap, keys and disk. It builds nothing and costs nothing."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from scipro_agent.sandboxes.cache import cache_root
    from scipro_agent.sandboxes.upkeep import check_disk, check_sandboxes

    findings = [
        *check_sandboxes(),
        _check_keys(),
        check_disk("Cache", cache_root(), "Set SCIPRO_CACHE_DIR to another folder."),
        check_disk("Results", Path("runs").absolute(), "Give --out another folder."),
    ]
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for finding in findings:
        verdict = Text(finding.verdict, style=_STYLES[finding.verdict])
        table.add_row(verdict, finding.subject, Text(printable(finding.text)))
    Console().print(table)
    if any(finding.verdict == "fault" for finding in findings):
        raise typer.Exit(1)


def _check_keys() -> "Finding":
    from scipro_agent.providers.catalog import key_variables
    from scipro_agent.sandboxes.upkeep import Finding

    names = {variable: f"{variable} ({prefix}/)" for prefix, variable in key_variables().items()}
    present = [name for variable, name in names.items() if os.environ.get(variable, "").strip()]
    missing = [name for name in names.values() if name not in present]
    lines = [f"Set: {name}" for name in present] + [f"Not set: {name}" for name in missing]
    if not present:
        lines.append("Baselines and local servers need none. For a hosted model, export its key.")
    return Finding("Keys", "ok" if present else "note", "\n".join(lines))
