"""A whole report as blocks: the headline, what it leaves out, the breakdowns, cost and methods."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from scipro_agent.reports import wording
from scipro_agent.reports.breakdowns import Breakdown, Line, NoiseDependence, reading_order
from scipro_agent.reports.document import Block, Command, Heading, Note, Paragraph, Row, Table
from scipro_agent.reports.entrants import CLASSIC, GUESS
from scipro_agent.reports.headline import (
    gain_blocks,
    leaderboard_blocks,
    short_name,
    starred,
    style_of,
)
from scipro_agent.reports.methods import methods_text, scope_text, unisolated_text
from scipro_agent.reports.published import CAVEAT, PUBLISHED
from scipro_agent.reports.report import Report, Summary, why_empty
from scipro_agent.reports.standings import STATUSES, Standing

_MOST_REASONS = 4
_FAILED = STATUSES[1:]
_SOLVER = ["Solver", "Mode"]
_NO_LADDER = "Nothing to compare: none of these questions was run at two stated resolutions."


def report_blocks(report: Report) -> Iterator[Block]:
    if not report.summaries:
        yield Paragraph(why_empty(report.records))
        return
    for summary in report.summaries:
        yield from headline_blocks(summary)
        yield from grouped_blocks(summary)
        yield from conduct_blocks(summary)
    if report.by_resolution is not None:
        yield from breakdown_blocks("resolution", report.by_resolution)
    yield from closing_blocks(report)


def brief_blocks(report: Report, stores: Sequence[Path]) -> Iterator[Block]:
    """The scores and what they cost, and where to find the rest."""
    if not report.summaries:
        yield Paragraph(why_empty(report.records))
        return
    for summary in report.summaries:
        yield from headline_blocks(summary)
        yield from _effort(summary.leaderboard)
    yield Paragraph("For the methods, breakdowns (--by) and a page (--format html):")
    yield Command(["scipro-agent report", *(shlex.quote(_nearby(store)) for store in stores)])


def _nearby(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def section_title(summary: Summary) -> str:
    scope = summary.section.scope
    lead = "Superseded questions" if scope.superseded else "SciPro Arena"
    return f"{lead}: {scope_text(scope, summary.methods)}"


def headline_blocks(summary: Summary) -> Iterator[Block]:
    section, statuses = summary.section, summary.methods.statuses
    attempts, unscored = sum(statuses.values()), statuses["too_long"] + statuses["error"]
    untried = f" ({section.untried:,} more not attempted)" if section.untried else ""
    widths = ", at the authors' widths" if summary.methods.scoring == "authors" else ""
    yield Heading(section_title(summary), level=1)
    yield Note(
        f"{wording.count(len(section.places), 'question')}{untried}, "
        f"{wording.count(attempts, 'attempt')}, {unscored:,} unscored. "
        f"Scores run from 0 to 1{widths}."
    )
    if section.scope.superseded:
        yield Paragraph("These questions have since been changed. They count nowhere else.")
    if summary.methods.unisolated:
        yield Paragraph(f"Not for publication: {unisolated_text(summary.methods)}")
    if attempts == unscored:
        yield Paragraph("No attempt has a score yet.")
    else:
        yield from gain_blocks(summary)
        yield from leaderboard_blocks(summary)
    yield from _without_answer(summary)
    yield from _fewer_questions(summary)


def grouped_blocks(summary: Summary) -> Iterator[Block]:
    for by, found in summary.breakdowns.items():
        yield from breakdown_blocks(by, found)
        if by == "task" and summary.noise_dependence:
            yield from _noise_dependence(summary.noise_dependence)


def conduct_blocks(summary: Summary) -> Iterator[Block]:
    """What the attempts cost, and how to repeat them."""
    yield from _effort(summary.leaderboard)
    yield Heading("Methods")
    yield Paragraph(methods_text(summary.section.scope, summary.methods))
    yield from map(Command, summary.methods.commands)


def closing_blocks(report: Report) -> Iterator[Block]:
    yield Heading("Published scores, on other questions")
    rows = [
        Row([solver], [f"{score:.2f}", f"{'about ' if approximate else ''}{noiseless:.2f}"])
        for solver, score, noiseless, approximate in PUBLISHED
    ]
    yield Table(Row(["Solver"], ["All", "Noiseless"]), rows)
    yield Note(CAVEAT)
    if duplicates := report.records.duplicates:
        yield Paragraph(
            f"{wording.count(duplicates, 'attempt')} stood in more than one store. Each counts "
            "once: a scored one before an unscored one, and otherwise the earlier."
        )


def _names(standing: Standing | NoiseDependence) -> list[str]:
    return [standing.solver.title, standing.solver.mode]


def _without_answer(summary: Summary) -> Iterator[Block]:
    if not summary.failures:
        return
    rows = [_failure_row(s) for s in summary.leaderboard if s.unscored or s.statuses["no_answer"]]
    for gain in summary.gains:
        if gain.unscored:
            both_ways = [wording.score(e, signed=True) for e in (gain.gain, gain.unscored_as_zero)]
            rows.append(Row([gain.solver.title, "gain"], ["", "", "", *both_ways], style="gain"))
    yield Heading("Attempts without an answer")
    yield Table(Row(_SOLVER, [*_FAILED, "Dropped", "As 0"]), rows)
    yield Note(
        "no_answer is the solver's own doing and scores 0. The other two are unscored: other "
        "tables drop them, As 0 counts them as 0, and the same run command retries them."
    )
    for failure in summary.failures[:_MOST_REASONS]:
        reason = wording.shortened(" ".join(failure.reason.split()), 220) or "no reason given"
        yield Note(f"{failure.attempts:,} × {failure.status}: {reason}")
    if rest := len(summary.failures[_MOST_REASONS:]):
        yield Note(f"--format csv has {wording.count(rest, 'more reason')}.")


def _failure_row(standing: Standing) -> Row:
    counts = [f"{standing.statuses[status]:,}" for status in _FAILED]
    both_ways = map(wording.score, (standing.score, standing.unscored_as_zero))
    return Row(_names(standing), [*counts, *both_ways], style=style_of(standing.solver))


def _fewer_questions(summary: Summary) -> Iterator[Block]:
    total = len(summary.section.places)
    shown = [name for name in (GUESS, CLASSIC) if name in summary.section.references]
    rows = [
        Row(
            _names(s),
            [f"{s.questions:,}", *map(wording.score, [s.score, *map(s.references.get, shown)])],
        )
        for s in summary.leaderboard
        if 0 < s.questions < total and s.solver.name not in shown
    ]
    if rows and shown:
        yield Heading("Incomplete rows, beside the baselines on the same questions")
        yield Table(Row(_SOLVER, ["n", "Score", *map(short_name, shown)]), rows)


def breakdown_blocks(by: str, found: list[Breakdown]) -> Iterator[Block]:
    if not found:
        yield Heading(f"By {by}")
        yield Note(
            _NO_LADDER if by == "resolution" else f"None of these questions states its {by}."
        )
    for breakdown in found:
        rows = [line_row(line, breakdown.questions) for line in breakdown.lines]
        sizes = Row(["questions", ""], [f"{n:,}" for n in breakdown.questions], starts_group=True)
        yield Heading(f"By {by}: {breakdown.of}" if breakdown.of else f"By {by}")
        yield Table(Row(_SOLVER, breakdown.groups), [*rows, sizes])
        if by == "resolution" and len(breakdown.groups) > 1:
            yield Note("On the seeds, types and noise levels that each of these resolutions has.")
        if any(figure.startswith("*") for row in rows for figure in row.figures):
            yield Note("* Not on all of the column's questions.")


def line_row(line: Line, sizes: list[int]) -> Row:
    figures = [
        starred(wording.score(value, signed=line.is_gain), bool(value and value.questions < size))
        for value, size in zip(line.values, sizes, strict=True)
    ]
    if line.is_gain:
        return Row([line.solver.title, "gain"], figures, style="gain")
    return Row([line.solver.title, line.solver.mode], figures, style=style_of(line.solver))


def _noise_dependence(found: list[NoiseDependence]) -> Iterator[Block]:
    rows = [
        Row(
            _names(d),
            [
                *map(wording.ratio, (d.mean_of_ratios, d.ratio_of_means)),
                starred(str(d.types), d.types_at_zero > 0),
            ],
            style=style_of(d.solver),
        )
        for d in found
    ]
    yield Heading("Noise dependence")
    yield Table(Row(_SOLVER, ["Mean of ratios", "Ratio of means", "Types"]), rows)
    yield Note(
        "A type's score at its highest noise over that at its lowest. The paper gives the mean "
        "of these ratios, which is unstable where a score is near 0."
    )
    if any(dependence.types_at_zero for dependence in found):
        yield Note("* The mean of ratios leaves out types that scored 0 at the lowest noise.")


def _effort(standings: list[Standing]) -> Iterator[Block]:
    models = [standing for standing in standings if standing.solver.is_model]
    if not models:
        return
    models.sort(key=lambda standing: reading_order(standing.solver))
    rows = [Row(_names(standing), _effort_figures(standing)) for standing in models]
    yield Heading("Cost and effort")
    yield Table(Row(_SOLVER, ["Cost", "In", "Out", "Turns", "Ran code", "Time"]), rows)
    yield Note("Cost and tokens (In, Out) are totals of all requests. The rest are means.")
    if any(standing.spend.unpriced for standing in models):
        yield Note("Some requests have no known price or usage. `run --price IN,OUT` sets a price.")


def _effort_figures(standing: Standing) -> list[str]:
    spend = standing.spend
    totals = [wording.cost(spend), *(wording.tokens(n, spend) for n in (spend.input, spend.output))]
    if standing.turns is None:
        return [*totals, *[wording.NONE] * 3]
    ran_code = f"{standing.ran_code:.0%}" if standing.solver.mode == "sandbox" else wording.NONE
    return [*totals, f"{standing.turns:.1f}", ran_code, f"{standing.seconds:,.0f} s"]
