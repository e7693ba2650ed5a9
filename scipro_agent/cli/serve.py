"""`scipro-agent serve`."""

import re
import shlex
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError

app = typer.Typer()


@app.command()
def serve(
    context: typer.Context,
    name: Annotated[str, typer.Option(help="The agent's name in reports, after mcp/.")],
    transport: Annotated[
        Literal["stdio", "http"], typer.Option(help="http serves many agents at once.")
    ] = "stdio",
    port: Annotated[int, typer.Option(min=0, max=65535, help="For http. 0 takes any.")] = 0,
    idle_timeout: Annotated[
        float, typer.Option(min=1, metavar="SECONDS", help="Until a silent agent counts as gone.")
    ] = 600,
    print_config: Annotated[
        bool,
        typer.Option("--print-config", help="What Claude Code, Codex and the Agents SDK need."),
    ] = False,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
    sandbox: options.Sandbox = None,
    packages: options.Packages = None,
    max_turns: options.MaxTurns = None,
    cell_timeout: options.CellTimeout = None,
    time_limit: options.TimeLimit = None,
    images: options.Images = False,
    inline_tables: options.InlineTables = False,
    out: options.Out = None,
    repeats: options.Repeats = None,
    no_baselines: options.NoBaselines = False,
) -> None:
    """Offer the questions and the sandbox to any agent, as an MCP server."""
    if not find_spec("mcp"):
        raise UsageError(
            "serve needs the mcp package. Install it with: pip install 'scipro-agent[mcp]'"
        )
    from scipro_agent.integrations import mcp
    from scipro_agent.runs.secret_seeds import select_secretly, store_seeds
    from scipro_agent.runs.settings import SANDBOX_SETTINGS, validate
    from scipro_agent.suites.catalog import default_time_limit

    if not re.fullmatch(r"\w[\w.+:@/ -]{0,79}", name):
        raise UsageError("--name takes up to 80 letters, digits and . + : @ / - or spaces.")
    flags = options.given(context, besides=("print_config",))
    own = {key: flags.get(key) for key in (*SANDBOX_SETTINGS, "out", "repeats")}
    settings = validate(own | {"baselines": not no_baselines})
    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    if selection.has_seeds and not selection.seeds:
        selection = replace(selection, secret=True)
    rules = settings.rules(default_time_limit(selection.suite))
    asked = select_secretly(selection, lambda: store_seeds(settings.folder))
    if print_config and transport == "stdio":
        # The client starts the server in a folder of its own choice.
        paths = {"out": settings.folder.resolve(), "suite": selection.suite_label}
        print(mcp.client_configuration(["serve", *_arguments(flags | paths)], None, rules))
        return

    def announce(url: str) -> None:
        print(mcp.client_configuration([], url, rules) if print_config else url, flush=True)
        options.say("Give each agent a URL of its own: end it in /1, /2 and so on. Ctrl-C stops.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        opening = mcp.open_server(name, rules, asked, settings, options.say)
        server = thread.submit(stack.enter_context, opening)
        if transport == "http":
            mcp.serve_http(server.result(), port, idle_timeout, announce)
        else:
            mcp.serve_stdio(server.result, rules)
            server.result()
    print(f"For the scores: scipro-agent report {shlex.quote(str(settings.out))}", file=sys.stderr)


def _arguments(flags: dict[str, Any]) -> list[str]:
    named = {
        "--" + key.replace("_", "-"): value for key, value in flags.items() if value is not None
    }
    return [
        key if value is True else f"{key}={','.join(value) if isinstance(value, list) else value}"
        for key, value in named.items()
        if key not in ("--port", "--idle-timeout")
    ]
