"""`scipro-agent run`."""

import json
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError

if TYPE_CHECKING:
    from scipro_agent.runs.settings import Options
    from scipro_agent.suites.selection import Selection

app = typer.Typer()


def _flag(panel: str, name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_MODEL = (
    "openai/NAME, anthropic/NAME, compatible/NAME, gemini/NAME, deepseek/NAME, openrouter/NAME, "
    "ollama/NAME, baseline/classic, baseline/model-fit, baseline/guess or script/PATH.py. "
    "Repeat it to compare several."
)


@app.command()
def run(
    mode: Annotated[
        Literal["sandbox", "text", "both"],
        _flag("Model", "--mode", "MODE", "sandbox (the default), text or both."),
    ] = "sandbox",
    model: Annotated[list[str] | None, _flag("Model", "--model", "SPEC", _MODEL)] = None,
    base_url: Annotated[str | None, _flag("Model", "--base-url", "URL", "The server.")] = None,
    effort: Annotated[
        str | None, _flag("Model", "--effort", "LEVEL", "Reasoning effort, such as low or high.")
    ] = None,
    max_tokens: Annotated[
        int | None, _flag("Model", "--max-tokens", "N", "Cap on a reply, reasoning included.")
    ] = None,
    extra: Annotated[
        str | None, _flag("Model", "--extra", "JSON", "More fields for every request.")
    ] = None,
    price: Annotated[
        str | None, _flag("Model", "--price", "IN,OUT", "US dollars per million tokens.")
    ] = None,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
    sandbox: Annotated[
        Literal["auto", "docker", "bubblewrap", "local"],
        _flag("Sandbox", "--sandbox", "NAME", "auto, docker, bubblewrap, or local (no isolation)."),
    ] = "auto",
    max_turns: Annotated[
        int | None, _flag("Sandbox", "--max-turns", "N", "Replies in an attempt (30).")
    ] = None,
    cell_timeout: Annotated[
        float | None, _flag("Sandbox", "--cell-timeout", "SECONDS", "For a cell or script (120).")
    ] = None,
    time_limit: Annotated[
        float | None, _flag("Sandbox", "--time-limit", "SECONDS", "For an attempt (3600).")
    ] = None,
    images: Annotated[bool, _flag("Sandbox", "--images", "", "Show the model its plots.")] = False,
    inline_tables: Annotated[
        bool, _flag("Sandbox", "--inline-tables", "", "Put the tables in the prompt too.")
    ] = False,
    out: Annotated[
        Path, _flag("Run", "--out", "DIR", "The store, which accumulates (runs).")
    ] = Path("runs"),
    repeats: Annotated[
        int, _flag("Run", "--repeats", "N", "Attempts by a model at each question (1).")
    ] = 1,
    concurrency: Annotated[
        int | None, _flag("Run", "--concurrency", "N", "Attempts at once, on each machine (8).")
    ] = None,
    no_baselines: Annotated[
        bool, _flag("Run", "--no-baselines", "", "Do not add classic and guess.")
    ] = False,
    max_cost: Annotated[
        float | None, _flag("Run", "--max-cost", "USD", "Cap on spend, earlier runs included.")
    ] = None,
    dry_run: Annotated[
        bool, _flag("Run", "--dry-run", "", "Estimate the cost, and send nothing.")
    ] = False,
    batch: Annotated[
        bool, _flag("Run", "--batch", "", "Text mode at half price (OpenAI, Anthropic).")
    ] = False,
    scheduler: Annotated[
        str | None, _flag("Run", "--scheduler", "ADDRESS", "Run on a Dask cluster.")
    ] = None,
) -> None:
    """Put the questions to models and baselines, and report. A rerun does only what is missing."""
    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    settings: Options = {
        "mode": mode,
        "base_url": base_url,
        "effort": effort,
        "max_tokens": max_tokens,
        "extra": _json_object(extra),
        "price": _price(price),
        "sandbox": sandbox,
        "max_turns": max_turns,
        "cell_timeout": cell_timeout,
        "time_limit": time_limit,
        "images": images,
        "inline_tables": inline_tables,
        "out": out,
        "repeats": repeats,
        "concurrency": concurrency,
        "baselines": not no_baselines,
        "max_cost": max_cost,
        "batch": batch,
        "scheduler": scheduler,
    }
    if not model:
        place = "on the host" if mode == "text" else "in the sandbox"
        print(
            f"No --model was given, so baseline/classic runs {place}; it needs no key.\n"
            "To test a model, add --model openai/NAME, anthropic/NAME or another (see --help).",
            file=sys.stderr,
        )
    (_estimate if dry_run else _run)(model or [], selection, settings)


def _estimate(models: list[str], selection: "Selection", settings: "Options") -> None:
    from scipro_agent import api
    from scipro_agent.reports.estimate import print_estimates
    from scipro_agent.suites.select import select

    print_estimates(api.estimate(models, select(selection), **settings), batch=settings["batch"])


def _run(models: list[str], selection: "Selection", settings: "Options") -> None:
    from scipro_agent import api
    from scipro_agent.runs.execute import GO_ON
    from scipro_agent.suites.select import select

    # A batch system ends a job with SIGTERM, which deserves the same clean stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        ended = api.run(models, select(selection), **settings)
    except KeyboardInterrupt:
        print(f"Interrupted. {GO_ON}", file=sys.stderr)
        raise typer.Exit(1) from None
    ended.report()
    raise typer.Exit(0 if ended.complete else 1)


def _json_object(text: str | None) -> dict[str, Any] | None:
    try:
        fields = None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--extra is not valid JSON: {error}.") from None
    if text is not None and not isinstance(fields, dict):
        raise UsageError("--extra takes a JSON object, such as '{\"temperature\": 0}'.")
    return fields


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        tokens_in, tokens_out = map(options.finite, text.split(","))
    except ValueError:
        raise UsageError(
            f"--price takes US dollars per million input and output tokens, such as 1.25,10, "
            f"not {text!r}."
        ) from None
    return tokens_in, tokens_out
