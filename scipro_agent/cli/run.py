"""`scipro-agent run`."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scipro_agent.cli import options
from scipro_agent.cli.options import flag
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.cli.experiment import Experiment
    from scipro_agent.runs.estimate import Estimate

app = typer.Typer()

ASK_ABOVE_USD = 20
_MODEL = (
    "openai/NAME, anthropic/NAME, compatible/NAME, gemini/NAME, deepseek/NAME, openrouter/NAME, "
    "ollama/NAME, baseline/classic, baseline/model-fit, baseline/guess, script/PATH.py or "
    "agent/PATH.py. Repeat it to compare several."
)
_MODES = ("sandbox", "text", "image", "both")
_Texts = list[str] | None
_Counts = list[int] | None
_model = partial(flag, "Model")
_run = partial(flag, "Run")


@app.command()
def run(
    context: typer.Context,
    experiment: Annotated[
        Path | None, typer.Argument(metavar="[EXPERIMENT.toml]", help="These flags, as keys.")
    ] = None,
    mode: Annotated[
        _Texts,
        _model(
            "--mode", "MODES", "sandbox (the default), text, image; both is text,sandbox.", _MODES
        ),
    ] = None,
    model: Annotated[_Texts, _model("--model", "SPEC", _MODEL)] = None,
    base_url: Annotated[_Texts, _model("--base-url", "URL", "The server.")] = None,
    key_variable: Annotated[
        _Texts, _model("--key-variable", "NAME", "The environment variable with its key.")
    ] = None,
    label: Annotated[
        _Texts, _model("--label", "NAME", "Its name in reports, which sets a checkpoint apart.")
    ] = None,
    same_model: Annotated[
        bool, _model("--same-model", "", "This server runs the model that the store knows.")
    ] = False,
    effort: Annotated[
        _Texts, _model("--effort", "LEVEL", "Reasoning effort, such as low or high.")
    ] = None,
    max_tokens: Annotated[
        _Counts, _model("--max-tokens", "N", "Cap on a reply, reasoning included.")
    ] = None,
    extra: Annotated[_Texts, _model("--extra", "JSON", "More fields for every request.")] = None,
    system: Annotated[_Texts, _model("--system", "FILE", "A system prompt.")] = None,
    price: Annotated[_Texts, _model("--price", "IN,OUT", "US dollars per million tokens.")] = None,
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
    concurrency: Annotated[
        _Counts, _run("--concurrency", "N", "Attempts at once, on each machine (8).")
    ] = None,
    no_baselines: options.NoBaselines = False,
    max_cost: Annotated[
        list[float] | None, _run("--max-cost", "USD", "Cap on spend, earlier runs included.")
    ] = None,
    dry_run: Annotated[bool, _run("--dry-run", "", "Estimate the cost, and send nothing.")] = False,
    batch: Annotated[
        bool, _run("--batch", "", "Text and image mode at half price (OpenAI, Anthropic).")
    ] = False,
    scheduler: Annotated[_Texts, _run("--scheduler", "ADDRESS", "Run on a Dask cluster.")] = None,
    no_tls: Annotated[bool, _run("--no-tls", "", "Allow a cluster without encryption.")] = False,
    verbose: Annotated[bool, _run("--verbose", "", "Print the tracebacks of faults.")] = False,
) -> None:
    """Put the questions to models and baselines, and report. A rerun does only what is missing."""
    from scipro_agent.cli.experiment import read_experiment

    flags = options.given(context, besides=("experiment", "dry_run", "verbose"))
    asked = read_experiment(experiment and experiment.expanduser(), flags)
    if not (model or experiment):
        place = "in the sandbox" if asked.configs[0].solver.rules else "on the host"
        print(
            f"No --model was given, so baseline/classic runs {place}; it needs no key.\n"
            "To test a model, add --model openai/NAME, anthropic/NAME or another (see --help).",
            file=sys.stderr,
        )
    if dry_run:
        _estimate(asked)
    else:
        _execute(asked, verbose)


def _estimate(asked: "Experiment") -> None:
    from scipro_agent.api import estimate_configs
    from scipro_agent.reports.estimate import print_estimates

    estimates = estimate_configs(asked.configs, asked.questions(), asked.settings)
    print_estimates(estimates, batch=asked.settings.batch)
    print("This was a dry run: nothing was sent.")


def _execute(asked: "Experiment", verbose: bool) -> None:
    from scipro_agent.api import run_configs
    from scipro_agent.runs.execute import GO_ON

    # A batch system ends a job with SIGTERM, which deserves the same clean stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_attended = sys.stdin.isatty() and sys.stderr.isatty() and asked.settings.max_cost is None
    approve = partial(_ask_if_dear, batch=asked.settings.batch) if is_attended else None
    try:
        ended = run_configs(asked.configs, asked.questions(), asked.settings, approve=approve)
    except KeyboardInterrupt:
        print(f"Interrupted. {GO_ON}", file=sys.stderr)
        raise typer.Exit(1) from None
    if ended.tracebacks:
        shown = "\n".join(ended.tracebacks) if verbose else "--verbose prints its traceback."
        print(printable(shown), file=sys.stderr)
    ended.report()
    raise typer.Exit(0 if ended.complete else 1)


def _ask_if_dear(estimates: list["Estimate"], batch: bool) -> None:
    from scipro_agent.reports.estimate import print_estimates

    if sum(estimate.high.cost or 0 for estimate in estimates) > ASK_ABOVE_USD:
        print_estimates(estimates, batch=batch, stderr=True)
        question = f"This may cost more than ${ASK_ABOVE_USD}, and there is no --max-cost. Go on?"
        typer.confirm(question, abort=True, err=True)
