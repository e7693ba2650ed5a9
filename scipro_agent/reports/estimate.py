"""The estimate, as `run --dry-run` prints it."""

from collections.abc import Callable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scipro_agent.runs.estimate import PICTURE_TOKENS, TERSE, THOROUGH, Estimate, EstimatedSpend
from scipro_agent.terminal import printable

_IDS_SHOWN = 12


def print_estimates(estimates: Sequence[Estimate], *, batch: bool, stderr: bool = False) -> None:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.print(_table(estimates))
    for note in dict.fromkeys(note for estimate in estimates for note in _notes(estimate)):
        console.print(printable(note))
    if modes := {
        estimate.mode
        for estimate in estimates
        if estimate.paid and not (estimate.measured_on or estimate.is_agent)
    }:
        console.print(_assumptions(modes, batch), style="dim")


def _table(estimates: Sequence[Estimate]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.add_column("Model", overflow="fold")
    for heading in ("To do", "Done", "Tokens in", "Tokens out", "Cost"):
        table.add_column(heading, justify="right", no_wrap=True)
    for estimate in estimates:
        name = Text(printable(estimate.model))
        if estimate.paid:
            name.append(f" {estimate.mode}", style="dim")
        table.add_row(name, *_figures([estimate]))
    table.add_section()
    table.add_row("Total", *_figures(estimates), style="bold")
    return table


def _figures(estimates: Sequence[Estimate]) -> list[str]:
    def span(part: Callable[[EstimatedSpend], float], show: Callable[[float], str]) -> str:
        low, high = sum(part(e.low) for e in estimates), sum(part(e.high) for e in estimates)
        return "–".join(dict.fromkeys([show(low), show(high)]))

    counts = [f"{sum(e.to_do for e in estimates):,}", f"{sum(e.done for e in estimates):,}"]
    if not any(estimate.paid for estimate in estimates):
        return [*counts, "", "", "free"]
    tokens = [span(lambda s: s.input_tokens, _short), span(lambda s: s.output_tokens, _short)]
    if any(estimate.to_do and estimate.low.cost is None for estimate in estimates):
        return [*counts, *tokens, "unknown"]
    return [*counts, *tokens, "$" + span(lambda s: s.cost or 0.0, _dollars)]


def _short(tokens: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if tokens >= size:
            return f"{tokens / size:.{int(tokens < 10 * size)}f}{suffix}"
    return f"{tokens:.0f}"


def _dollars(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 100 else f"{cost:.3f}" if 0 < cost < 0.01 else f"{cost:.2f}"


def _notes(estimate: Estimate) -> list[str]:
    if not (estimate.paid and estimate.to_do):
        return []
    notes = []
    if estimate.measured_on:
        notes.append(
            f"{estimate.model} ({estimate.mode}): estimated from {estimate.measured_on:,} of its "
            "attempts in the store, with a range of two standard errors."
        )
    if estimate.is_agent and not estimate.measured_on:
        return [f"{estimate.model}: what an agent asks is unknown until it has run a few times."]
    if estimate.low.cost is None:
        notes.append(f"{estimate.model}: no price is known. Give one with --price IN,OUT.")
    if estimate.context_window is None and not estimate.is_agent:
        return [*notes, f"{estimate.model}: its context is unknown, so prompts may not fit."]
    for ids, verb in ((estimate.will_not_fit, "will"), (estimate.may_not_fit, "may")):
        if ids:
            more = f" and {len(ids) - _IDS_SHOWN} more" if len(ids) > _IDS_SHOWN else ""
            notes.append(
                f"{estimate.model} ({estimate.mode}): prompts that {verb} not fit its context of "
                f"{estimate.context_window:,} tokens ({len(ids)}): "
                f"{', '.join(ids[:_IDS_SHOWN])}{more}."
            )
    return notes


def _assumptions(modes: set[str], batch: bool) -> str:
    def span(name: str) -> str:
        return f"{getattr(TERSE, name):,}–{getattr(THOROUGH, name):,}"

    lines = [
        "\nThe ranges assume:",
        "- any of the common tokenizers, and no charge for a prompt that will not fit",
    ]
    if single := sorted(modes - {"sandbox"}):
        price = ", at the batch price" if batch else ""
        lines.append(
            f"- {' and '.join(single)}: a reply of {span('text_reply')} tokens, "
            f"reasoning included{price}"
        )
    if "image" in modes:
        lines.append("- image: {:,}–{:,} tokens for each plot".format(*PICTURE_TOKENS))
    if "sandbox" in modes:
        lines.append(
            f"- sandbox: {span('turns')} turns, each with {span('sandbox_reply')} tokens of reply "
            f"and\n  {span('cell_output')} of output; the history cached at the low end only"
        )
    return "\n".join([*lines, "- less, where --max-tokens or --max-turns allow no more\n"])
