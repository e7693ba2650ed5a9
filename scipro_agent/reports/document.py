"""What a report says: its numbers as headings, tables and sentences, in the order of reading."""

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from scipro_agent.reports import wording
from scipro_agent.reports.blocks import (
    Bar,
    Block,
    Command,
    FigureTable,
    Graphic,
    Heading,
    Note,
    Paragraph,
    Row,
    TextTable,
    Track,
)
from scipro_agent.reports.breakdowns import (
    Breakdown,
    BreakdownLine,
    EffortBreakdown,
    NoiseDependence,
    spans_sections,
)
from scipro_agent.reports.diagnosis import EXACT, NEAR
from scipro_agent.reports.methods import (
    intervals_text,
    methods_text,
    section_text,
    shown_path,
    speeds_text,
    unisolated_text,
)
from scipro_agent.reports.report import RANKED_SHARE, Gain, Report, Standing, Summary, why_empty
from scipro_agent.reports.solvers import CLASSIC, GUESS, ReportedSolver
from scipro_agent.scoring.statistics import MIN_CLUSTERS, Mean

_SOLVER = ["Solver", "Mode"]
_MOST_VERDICTS = 3
_MOST_REASONS = 4


def report_blocks(report: Report) -> Iterator[Block]:
    if not report.summaries:
        yield Paragraph(why_empty(report.records))
        return
    for summary in report.summaries:
        yield from headline_blocks(summary)
        yield from difference_blocks(summary)
        yield from grouped_blocks(summary)
        yield from loss_blocks(summary)
        yield from conduct_blocks(summary)
    for by, found in report.by_resolution.items():
        yield from breakdown_blocks(by, found)
    yield from closing_blocks(report)


def brief_blocks(report: Report, stores: Sequence[Path]) -> Iterator[Block]:
    """The scores and what they cost, and where to find the rest."""
    if not report.summaries:
        yield Paragraph(why_empty(report.records))
        return
    for summary in report.summaries:
        yield from headline_blocks(summary)
        if by_rung := summary.breakdowns.get("rung"):
            yield from breakdown_blocks("rung", by_rung)
        if any(standing.events["slips"] for standing in summary.leaderboard):
            yield from _events(summary)
        yield from _effort(summary.leaderboard)
    yield Paragraph("For why answers lost, the methods, and a page (--output report.html):")
    yield Command(["scipro-agent report", *(shlex.quote(shown_path(store)) for store in stores)])


# The first screen

_HEADINGS = {
    ("text", "sandbox"): "Does the interpreter help?",
    ("text", "image"): "Do plots do better than tables?",
    ("image", "sandbox"): "Does the interpreter do better than plots?",
}
_SCORINGS = {"standard": "", "authors": ", at the authors' widths", "gaussian": ", by a Gaussian"}


def section_title(summary: Summary) -> str:
    key = summary.section.key
    lead = "Superseded questions" if key.superseded else "SciPro Arena"
    return f"{lead}: {section_text(key, summary.methods)}"


def headline_blocks(summary: Summary) -> Iterator[Block]:
    section, methods = summary.section, summary.methods
    attempts = sum(methods.statuses.values())
    unscored = sum(standing.unscored for standing in summary.leaderboard)
    untried = f" ({section.untried:,} more not attempted)" if section.untried else ""
    yield Heading(section_title(summary), level=1)
    yield Note(
        f"{wording.count(len(section.questions), 'question')}{untried}, "
        f"{wording.count(attempts, 'attempt')}, {unscored:,} unscored. "
        f"Scores run from 0 to 1{_SCORINGS[methods.scoring]}."
    )
    if summary.not_shared:
        yield Note(f"--common leaves out {summary.not_shared:,} more, which some solver lacks.")
    if section.key.superseded:
        yield Paragraph("These questions have since been changed. They count nowhere else.")
    if methods.unisolated:
        yield Paragraph(f"Not for publication: {unisolated_text(methods)}")
    if attempts == unscored:
        yield Paragraph("No attempt has a score yet.")
    else:
        for modes in _HEADINGS:
            yield from _gains(summary, [gain for gain in summary.gains if gain.modes == modes])
        yield from _leaderboard(summary)
        yield from _reach(summary)
    yield from _without_answer(summary)
    yield from _fewer_questions(summary)
    if summary.gaps:
        ranking = (
            "" if summary.not_shared else "--common ranks the solvers on the questions they share. "
        )
        yield Paragraph(f"{ranking}To fill the gaps:")
        yield from map(Command, summary.gaps)


def _gains(summary: Summary, gains: list[Gain]) -> Iterator[Block]:
    if not gains:
        return
    total, modes = len(summary.section.questions), gains[0].modes
    references = _reference_scores(summary)
    # Where rows rest on different questions, each needs the baselines on its own.
    uneven = any(gain.questions < total for gain in gains)
    shown = [name for name in (GUESS, CLASSIC) if uneven and name in references]
    top = _axis_top(s for g in gains for s in (g.before, g.after, *g.references.values()))
    columns = [*map(str.title, modes), "Gain", "95%", "n", *map(_short_name, shown)]
    rows = [_gain_row(gain, shown, top) for gain in gains]
    yield Heading(_HEADINGS[modes])
    yield _without_columns_of(wording.NONE, FigureTable(Row(["Model"], columns), rows, top), kept=3)
    marked = [name for name in references if any(g.references[name] is not None for g in gains)]
    key = [f"{mode[0].upper()} {mode}" for mode in modes]
    key += [f"{_short_name(name)[:1]} {_short_name(name)}" for name in marked]
    yield Note(f"{', '.join(key)}.", about_graphic=True)
    known = [f"{_short_name(n)} {s:.3f}" for n, s in references.items() if s is not None]
    if uneven or not known:
        yield Note("Each row's figures are on the n questions that were scored in both modes.")
    else:
        yield Note(f"On the same {wording.count(total, 'question')}: {', '.join(known)}.")
    if len(gains) <= _MOST_VERDICTS and modes == ("text", "sandbox"):
        yield from (Paragraph(_verdict(gain)) for gain in gains)


def _reference_scores(summary: Summary) -> dict[str, float | None]:
    """The baselines on all of the questions, lowest first. None for one that lacks any."""
    baselines = {result.solver for result in summary.section.references.values()}
    total = len(summary.section.questions)
    return {
        s.solver.spec: s.references[s.solver.spec] if s.questions == total else None
        for s in reversed(summary.leaderboard)
        if s.solver in baselines
    }


def _gain_row(gain: Gain, references: list[str], top: float) -> Row:
    figures = [
        wording.score(gain.before),
        wording.score(gain.after),
        wording.score(gain.gain, signed=True),
        wording.margin(gain.gain),
        f"{gain.questions:,}",
        *(wording.score(gain.references[name]) for name in references),
    ]
    track = None
    if gain.before is not None and gain.after is not None:
        first, second = (mode[0].upper() for mode in gain.modes)
        marks = [(_short_name(n)[:1], s / top) for n, s in gain.references.items() if s is not None]
        track = Track((first, gain.before / top), (second, gain.after / top), marks)
    return Row([gain.solver.title], figures, track, solver=gain.solver)


def _verdict(gain: Gain) -> str:
    """One model's result as a sentence, which claims no more than its intervals allow."""
    if gain.gain is None:
        return f"{gain.solver.title} has no question that was scored in both modes."
    change = f"from {wording.score(gain.before)} to {wording.score(gain.after)}"
    sentence = {
        1: f"The interpreter raises {gain.solver.title} {change}",
        -1: f"The interpreter lowers {gain.solver.title} {change}",
        0: f"The interpreter makes no clear difference to {gain.solver.title}, {change}",
        None: f"With the interpreter, {gain.solver.title} goes {change}",
    }[_direction(gain.gain)]
    sentence += f" ({_with_margin(gain.gain)}, on {wording.count(gain.questions, 'question')})."
    if (over := gain.over_classic) and over.questions == gain.questions:
        stands = {1: "above", -1: "below", 0: "not clearly apart from"}
        if (side := _direction(over)) is not None:
            classic = wording.score(gain.references[CLASSIC])
            sentence += f" That is {stands[side]} classic's {classic} ({_with_margin(over)})."
    if (guess := gain.references.get(GUESS)) is not None and (gain.after or 0) <= guess:
        sentence += f" The blind guess scores {wording.score(guess)} on the same questions."
    return sentence


def _direction(difference: Mean) -> int | None:
    if difference.low is None or difference.high is None:
        return None
    return (difference.low > 0) - (difference.high < 0)


def _with_margin(difference: Mean) -> str:
    margin = ", no interval" if difference.low is None else f" {wording.margin(difference)}"
    return wording.score(difference, signed=True) + margin


def _leaderboard(summary: Summary) -> Iterator[Block]:
    standings, total = summary.leaderboard, len(summary.section.questions)
    noiseless = sum(label.noise == 0 for label in summary.section.labels)
    top = _axis_top(e.mean for s in standings for e in (s.score, s.noiseless) if e)
    first_apart = next((standing for standing in standings if not standing.ranked), None)
    rows = [
        replace(_standing_row(s, total, noiseless, top), starts_group=s is first_apart)
        for s in standings
    ]
    yield Heading("Leaderboard")
    header = Row(_SOLVER, ["Score", "95%", "Noiseless", "n"])
    yield _without_columns_of(wording.NONE, FigureTable(header, rows, top))
    if any(standing.noiseless for standing in standings):
        yield Note("Bars: all questions, and in a lighter shade the noiseless.", about_graphic=True)
    yield from map(Note, _leaderboard_notes(summary))


def _standing_row(standing: Standing, total: int, noiseless_total: int, top: float) -> Row:
    score, noiseless = standing.score, standing.noiseless
    figures = [
        "‡" * (len(standing.revisions) > 1) + wording.score(score),
        wording.interval(score),
        _starred(
            wording.score(noiseless), bool(noiseless and noiseless.questions < noiseless_total)
        ),
        _starred(f"{standing.questions:,}", 0 < standing.questions < total),
    ]
    bar = Bar(score.mean / top, noiseless.mean / top if noiseless else None) if score else None
    return solver_row(standing.solver, figures, bar)


def _leaderboard_notes(summary: Summary) -> Iterator[str]:
    standings, methods, total = summary.leaderboard, summary.methods, summary.methods.questions
    intervals = f" {intervals_text(methods)}" if methods.intervals_vary else ""
    yield f"n counts the questions that have a score.{intervals}"
    estimates = [*(standing.score for standing in standings), *(g.gain for g in summary.gains)]
    if any(estimate and not estimate.varies for estimate in estimates):
        yield (
            f"An interval needs scores that vary, and at least {MIN_CLUSTERS} types, or as many "
            "draws over several seeds, or as many attempts with --repeats."
        )
    if any(0 < standing.questions < total for standing in standings):
        unranked = not all(standing.ranked for standing in standings)
        apart = f" Rows with under {RANKED_SHARE:.0%} come last, unranked." if unranked else ""
        yield f"* Not on all {total:,} questions, so not like for like.{apart}"
    if agents := [standing.solver for standing in standings if standing.solver.is_agent]:
        has_client = any(agent.spec.startswith("mcp/") for agent in agents)
        cost = " An MCP client's cost is unknown." if has_client else ""
        yield f"† An agent, which ran outside our isolation.{cost}"
    for standing in standings:
        if len(standing.revisions) > 1:
            yield (
                f"‡ {standing.solver.full_title} mixes "
                f"{wording.numbered('revision', standing.revisions)} of our prompts and loop."
            )
    if methods.speeds_differ:
        yield speeds_text(methods)
    ours = [s.solver for s in standings if s.solver.is_model and not s.solver.is_agent]
    if ours and not summary.gains and not methods.rungs:
        yield "No model has run in both modes with the same settings; --mode both does that."


def _reach(summary: Summary) -> Iterator[Block]:
    if not (rungs := summary.methods.rungs):
        return
    standings = sorted(summary.leaderboard, key=lambda s: -s.reach.mean if s.reach else 1)
    rows = [
        solver_row(
            s.solver,
            [wording.score(s.reach, digits=2), wording.interval(s.reach, digits=2)],
            Bar(s.reach.mean / len(rungs), None) if s.reach else None,
        )
        for s in standings
    ]
    yield Heading("Reach")
    table = FigureTable(Row(_SOLVER, ["Reach", "95%"]), rows, len(rungs))
    yield _without_columns_of(wording.NONE, table)
    lacking = " It needs a score on each." if not all(s.reach for s in standings) else ""
    yield Note(
        f"About how many rungs a solver clears, of {wording.numbered('rung', rungs)}: a type's "
        f"score summed over its rungs, averaged over types.{lacking}"
    )


def _without_answer(summary: Summary) -> Iterator[Block]:
    if not summary.failures:
        return
    statuses = ("no_answer", "too_long", "error")
    rows = [
        solver_row(
            s.solver,
            [
                *(f"{number:,}" for status, number in s.statuses.items() if status in statuses),
                *map(wording.score, (s.score, s.unscored_as_zero)),
            ],
        )
        for s in summary.leaderboard
        if s.unscored or s.statuses["no_answer"]
    ]
    for gain in summary.gains:
        if gain.unscored:
            both_ways = [wording.score(e, signed=True) for e in (gain.gain, gain.unscored_as_zero)]
            rows.append(_difference_row(gain.solver, gain.modes[0], ["", "", "", *both_ways]))
    columns = ["No answer", "Too long", "Error", "Score", "If unscored were 0"]
    yield Heading("Attempts without an answer")
    yield FigureTable(Row(_SOLVER, columns), rows, counts=[*statuses, None, None])
    yield Note(
        "No answer is the solver's own doing, and scores 0. A prompt that is too long for the "
        "model, or an error of a server or a sandbox, leaves the attempt unscored: it counts in "
        "no score, and the same run command tries it again."
    )
    for failure in summary.failures[:_MOST_REASONS]:
        reason = wording.shortened(" ".join(failure.reason.split()), 220) or "no reason given"
        yield Note(f"{failure.attempts:,} × {failure.status.replace('_', ' ')}: {reason}")
    if rest := len(summary.failures[_MOST_REASONS:]):
        yield Note(f"--format csv has {wording.count(rest, 'more reason')}.")


def _fewer_questions(summary: Summary) -> Iterator[Block]:
    total = len(summary.section.questions)
    shown = [name for name in (GUESS, CLASSIC) if name in summary.section.references]
    rows = [
        solver_row(
            s.solver,
            [f"{s.questions:,}", *map(wording.score, [s.score, *map(s.references.get, shown)])],
        )
        for s in summary.leaderboard
        if 0 < s.questions < total and s.solver.spec not in shown
    ]
    if rows and shown:
        yield Heading("Incomplete rows, beside the baselines on the same questions")
        yield FigureTable(Row(_SOLVER, ["n", "Score", *map(_short_name, shown)]), rows)


# Differences and breakdowns

VERDICTS = {1: "better", -1: "worse", 0: "unclear", None: wording.NONE}


def difference_figures(difference: Mean | None) -> list[str]:
    """The difference, its margin, its number of questions and its verdict."""
    return [
        wording.score(difference, signed=True),
        wording.margin(difference),
        f"{difference.questions if difference else 0:,}",
        VERDICTS[_direction(difference) if difference else None],
    ]


def difference_blocks(summary: Summary) -> Iterator[Block]:
    if not (found := summary.differences):
        return
    rows = [solver_row(each.solver, difference_figures(each.difference)) for each in found]
    header = Row(_SOLVER, ["Difference", "95%", "n", "Verdict"])
    yield Heading(f"Paired differences from {found[0].versus.full_title}")
    yield _without_columns_of(wording.NONE, FigureTable(header, rows))
    yield Note("On the n questions that both were scored on. --versus SOLVER takes any other.")


def grouped_blocks(summary: Summary) -> Iterator[Block]:
    for by, found in summary.breakdowns.items():
        yield from breakdown_blocks(by, found)
        if by == "task" and summary.noise_dependence:
            yield from _noise_dependence(summary.noise_dependence)


def breakdown_blocks(by: str, found: list[Breakdown]) -> Iterator[Block]:
    outer, _, inner = by.rpartition(":")
    if not found:
        yield Heading(f"By {by.replace(':', ' and ')}")
        yield Note(
            "Nothing to compare: none of these questions was run at two stated resolutions."
            if spans_sections(by)
            else f"None of these questions states its {by.replace(':', ' and its ')}."
        )
    for breakdown in found:
        rows = [row for line in breakdown.lines for row in _line_rows(line, breakdown.questions)]
        sizes = Row(["questions", ""], [f"{n:,}" for n in breakdown.questions], starts_group=True)
        which = ", ".join(filter(None, [outer and f"{outer} {breakdown.within}", breakdown.of]))
        yield Heading(f"By {inner}: {which}" if which else f"By {inner}")
        yield FigureTable(Row(_SOLVER, breakdown.groups), [*rows, sizes])
        if spans_sections(by) and len(breakdown.groups) > 1:
            yield Note("On the seeds, types and noise levels that each of these resolutions has.")
        if any(figure.startswith("*") for row in rows for figure in row.figures):
            yield Note("* Not on all of the column's questions.")
        if len(rows) > len(breakdown.lines):
            yield Note("The 95% intervals are over repeats of these same questions.")


def line_row(line: BreakdownLine, sizes: list[int]) -> Row:
    figures = [
        _starred(wording.score(v, signed=bool(line.gain_over)), bool(v and v.questions < size))
        for v, size in zip(line.values, sizes, strict=True)
    ]
    if line.gain_over:
        return _difference_row(line.solver, line.gain_over, figures)
    return solver_row(line.solver, figures)


def _line_rows(line: BreakdownLine, sizes: list[int]) -> Iterator[Row]:
    """A line and, where repeats are all that a design has, its intervals under it."""
    yield (row := line_row(line, sizes))
    repeated = [value if value and value.varies == "repeats" else None for value in line.values]
    if any(repeated):
        figures = map(wording.margin if line.gain_over else wording.interval, repeated)
        yield replace(row, names=[row.names[0], "95%"], figures=list(figures))


def _noise_dependence(found: list[NoiseDependence]) -> Iterator[Block]:
    rows = [
        solver_row(
            d.solver,
            [
                *map(wording.ratio, (d.mean_of_ratios, d.ratio_of_means)),
                _starred(str(d.types), d.types_at_zero > 0),
            ],
        )
        for d in found
    ]
    yield Heading("Noise dependence")
    yield FigureTable(Row(_SOLVER, ["Mean of ratios", "Ratio of means", "Types"]), rows)
    yield Note(
        "A type's score at its highest noise over that at its lowest. The paper gives the mean "
        "of these ratios, which is unstable where a score is near 0."
    )
    if any(dependence.types_at_zero for dependence in found):
        yield Note("* The mean of ratios leaves out types that scored 0 at the lowest noise.")


# Why answers lost

_DIAGNOSES = {
    "exact": ("Exact", f"scored at least {EXACT}"),
    "near": ("Near", f"at least {NEAR}"),
    "far": ("Far", "less"),
    "sign": ("Sign", "right but for its sign"),
    "factor_2": ("×2", "out by a factor of two, either way"),
    "factor_1000": ("×1000", "out by a factor of 1,000, either way"),
    "reversed": ("Reversed", "a list in reverse order"),
    "no_answer": ("None", "no answer"),
}
_EVENTS = {"raised": "Raised", "timed_out": "Timed out", "slips": "Slips", "resumed": "Resumed"}


def loss_blocks(summary: Summary) -> Iterator[Block]:
    if not (standings := [standing for standing in summary.leaderboard if standing.scored]):
        yield from _events(summary)
        return
    rows = [
        solver_row(s.solver, [wording.share(s.diagnoses[name], s.scored) for name in _DIAGNOSES])
        for s in standings
    ]
    header = Row(_SOLVER, [heading for heading, _ in _DIAGNOSES.values()])
    table = _without_columns_of("0%", FigureTable(header, rows, counts=[*_DIAGNOSES]), kept=3)
    meanings = [
        f"{h}: {meaning}." for h, meaning in _DIAGNOSES.values() if h in table.header.figures
    ]
    yield Heading("Why answers lost")
    yield table
    yield Note(f"Shares of the scored attempts. {' '.join(meanings)}")
    yield Note(
        f"To read them: scipro-agent show --why {'|'.join(filter(None, table.counts))} --model "
        "SOLVER. For score against effort: --by turns,tokens.",
        about_commands=True,
    )
    yield from _events(summary)
    for found in summary.efforts:
        yield from _by_effort(found)


def _events(summary: Summary) -> Iterator[Block]:
    """Cells that failed, slips and resumptions, where there were any."""
    if not any(any(standing.events.values()) for standing in summary.leaderboard):
        return
    rows = [
        solver_row(s.solver, [f"{number:,}" for number in (s.cells, *map(s.events.get, _EVENTS))])
        for s in summary.leaderboard
        if s.solver.is_model or any(s.events.values())
    ]
    header = Row(_SOLVER, ["Cells", *_EVENTS.values()])
    table = _without_columns_of("0", FigureTable(header, rows, counts=[None, *_EVENTS]), kept=0)
    yield Heading("Trouble on the way")
    yield table
    meanings = {
        "raised": "Raised: cells that ended in an exception.",
        "timed_out": "Timed out: cells that met their time limit.",
        "slips": "Slips: replies with a call or an answer that could not be read, so that the "
        "model was asked again. Many slips suggest a server that parses badly.",
        "resumed": "Resumed: attempts that went on from their last step after an interruption.",
    }
    shown = list(filter(None, table.counts))
    yield Note(" ".join(meanings[name] for name in shown))
    yield Note(f"To read them: scipro-agent show --why {'|'.join(shown)}.", about_commands=True)


def _by_effort(found: EffortBreakdown) -> Iterator[Block]:
    yield Heading(f"By {found.by} spent")
    if not found.lines:
        yield Note(f"No model has a scored attempt whose {found.by} are known.")
        return
    rows = [
        solver_row(
            line.solver,
            [
                f"{score:.2f} of {attempts:,}" if attempts else wording.NONE
                for score, attempts in zip(line.scores, line.attempts, strict=True)
            ],
        )
        for line in found.lines
    ]
    yield FigureTable(Row(_SOLVER, found.groups), rows)
    yield Note(
        "The mean score of so many attempts. Harder questions take more effort, so this does not "
        "show what more effort would buy."
    )


# Cost, methods and the paper's scores


def conduct_blocks(summary: Summary) -> Iterator[Block]:
    """What the attempts cost, and how to repeat them."""
    methods = summary.methods
    yield from _effort(summary.leaderboard)
    yield Heading("Methods")
    yield Paragraph(methods_text(summary.section.key, methods))
    if rows := [[row.setting, row.value, row.applies_to] for row in methods.settings]:
        yield TextTable(["Setting", "Value", "For"], rows)
    yield from map(Command, methods.commands)


def _effort(standings: list[Standing]) -> Iterator[Block]:
    models = [standing for standing in standings if standing.solver.is_model]
    if not models:
        return
    models.sort(key=lambda standing: standing.solver.reading_order)
    rows = [solver_row(standing.solver, _effort_figures(standing)) for standing in models]
    yield Heading("Cost and effort")
    yield FigureTable(Row(_SOLVER, ["Cost", "In", "Out", "Turns", "Ran code", "Time"]), rows)
    yield Note("Cost and tokens (In, Out) are totals of all requests. The rest are means.")
    if any(standing.spend.unpriced and standing.spend.requests for standing in models):
        yield Note("Some requests have no known price or usage. `run --price IN,OUT` sets a price.")


def _effort_figures(standing: Standing) -> list[str]:
    spend = standing.spend
    totals = [wording.cost(spend), *(wording.tokens(n, spend) for n in (spend.input, spend.output))]
    if standing.turns is None:
        return [*totals, *[wording.NONE] * 3]
    turns = wording.NONE if standing.solver.spec.startswith("mcp/") else f"{standing.turns:.1f}"
    ran_code = f"{standing.ran_code:.0%}" if standing.solver.mode == "sandbox" else wording.NONE
    return [*totals, turns, ran_code, f"{standing.seconds:,.0f} s"]


class PublishedScore(NamedTuple):
    """One that the SciPro Arena paper reports."""

    solver: str
    score: float
    noiseless: float
    noiseless_is_approximate: bool = False


PUBLISHED = (
    PublishedScore("the authors' fitting code, with chosen windows", 0.37, 0.55),
    PublishedScore("best model with an interpreter (February 2026)", 0.23, 0.39),
    PublishedScore("o3, text", 0.13, 0.20, noiseless_is_approximate=True),
    PublishedScore("Gemini 2.5 Pro, text", 0.11, 0.20, noiseless_is_approximate=True),
    PublishedScore("Qwen3, text", 0.09, 0.18),
)
PUBLISHED_CAVEAT = (
    "From the SciPro Arena paper, on the authors' own questions and scorer. "
    "Scores on other questions, such as the built-in suites, do not compare directly."
)


def closing_blocks(report: Report) -> Iterator[Block]:
    if not all(summary.methods.rungs for summary in report.summaries):
        rows = [
            Row([solver], [f"{score:.2f}", f"{'about ' if approximate else ''}{noiseless:.2f}"])
            for solver, score, noiseless, approximate in PUBLISHED
        ]
        yield Heading("Published scores, on other questions")
        yield FigureTable(Row(["Solver"], ["Score", "Noiseless"]), rows)
        yield Note(PUBLISHED_CAVEAT)
    records = report.records
    if records.duplicates:
        yield Paragraph(
            f"{wording.count(records.duplicates, 'attempt')} stood in more than one store. A copy "
            "counts once, and a scored attempt takes the place of an unscored one."
        )
    if records.further_repeats:
        yield Paragraph(
            f"{wording.count(records.further_repeats, 'attempt')} had been made in another store "
            "too, by a solver of the same name, settings and server. Both count, as repeats. If "
            "they are different models, name the stores: scipro-agent report old=DIR new=DIR."
        )
    if records.truths_replaced:
        yield Paragraph(
            "The stores disagree on the truth of "
            f"{wording.count(records.truths_replaced, 'question')}. Every answer is scored "
            "against the store that --truth-from names."
        )


# Rows and tables


def solver_row(
    solver: ReportedSolver, figures: Sequence[str], graphic: Graphic | None = None
) -> Row:
    names = [solver.title, solver.mode + "†" * solver.is_agent]
    return Row(names, figures, graphic, "reference" if solver.is_baseline else "", solver=solver)


def _difference_row(solver: ReportedSolver, over: str, figures: Sequence[str]) -> Row:
    """The row of a model's gain over another of its modes."""
    name = "gain" if (over, solver.mode) == ("text", "sandbox") else f"{solver.mode}−{over}"
    return Row([solver.title, name], figures, style="gain", solver=solver)


def _without_columns_of(blank: str, table: FigureTable, kept: int = 1) -> FigureTable:
    """Without the columns that hold nothing but `blank`, except for the first few."""
    columns = zip(*(row.figures for row in table.rows), strict=True)
    shown = [index < kept or set(column) != {blank} for index, column in enumerate(columns)]
    header, *rows = (
        replace(row, figures=list(compress(row.figures, shown)))
        for row in (table.header, *table.rows)
    )
    return replace(table, header=header, rows=rows, counts=list(compress(table.counts, shown)))


def _axis_top(scores: Iterable[float | None]) -> float:
    return max(math.ceil(10 * max(filter(None, scores), default=0) - 1e-9), 1) / 10


def _short_name(baseline: str) -> str:
    return baseline.removeprefix("baseline/")


def _starred(figure: str, is_partial: bool) -> str:
    """The mark goes in front, so that the digits of a column still line up."""
    return f"*{figure}" if is_partial else figure
