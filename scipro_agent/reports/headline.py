"""A report's first screen: what the interpreter is worth, and the leaderboard."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress

from scipro_agent.reports import wording
from scipro_agent.reports.document import Bar, Block, Heading, Note, Paragraph, Row, Table, Track
from scipro_agent.reports.entrants import CLASSIC, GUESS, Entrant
from scipro_agent.reports.methods import intervals_text
from scipro_agent.reports.report import Summary
from scipro_agent.reports.standings import RANKED_SHARE, Gain, Standing, headline_estimates
from scipro_agent.scoring.statistics import MIN_CLUSTERS, Estimate

_MOST_VERDICTS = 3
_ALWAYS_SHOWN = ("Text", "Sandbox", "Gain")


def gain_blocks(summary: Summary) -> Iterator[Block]:
    if not (gains := summary.gains):
        return
    total = len(summary.section.places)
    references = _reference_scores(summary)
    # Where rows rest on different questions, each needs the baselines on its own.
    uneven = any(gain.questions < total for gain in gains)
    shown = [name for name in (GUESS, CLASSIC) if uneven and name in references]
    top = _axis_top(s for g in gains for s in (g.text, g.sandbox, *g.references.values()))
    header = Row(["Model"], ["Text", "Sandbox", "Gain", "95%", "n", *map(short_name, shown)])
    yield Heading("Does the interpreter help?")
    yield _without_blank_columns(Table(header, [_gain_row(g, shown, top) for g in gains], top))
    marked = [name for name in references if any(g.references[name] is not None for g in gains)]
    marks = "".join(f", {short_name(name)[:1]} {short_name(name)}" for name in marked)
    yield Note(f"T text, S sandbox{marks}.", about_graphic=True)
    known = [f"{short_name(n)} {s:.3f}" for n, s in references.items() if s is not None]
    if uneven or not known:
        yield Note("Each row's figures are on the n questions that were scored in both modes.")
    else:
        yield Note(f"On the same {wording.count(total, 'question')}: {', '.join(known)}.")
    if len(gains) <= _MOST_VERDICTS:
        yield from (Paragraph(verdict(gain)) for gain in gains)


def _reference_scores(summary: Summary) -> dict[str, float | None]:
    """The baselines on all of the questions, lowest first. None for one that lacks any."""
    entrants = {result.entrant for result in summary.section.references.values()}
    total = len(summary.section.places)
    return {
        s.solver.name: s.references[s.solver.name] if s.questions == total else None
        for s in reversed(summary.leaderboard)
        if s.solver in entrants
    }


def _gain_row(gain: Gain, references: list[str], top: float) -> Row:
    figures = [
        wording.score(gain.text),
        wording.score(gain.sandbox),
        wording.score(gain.gain, signed=True),
        wording.margin(gain.gain),
        f"{gain.questions:,}",
        *(wording.score(gain.references[name]) for name in references),
    ]
    track = None
    if gain.text is not None and gain.sandbox is not None:
        marks = [(short_name(n)[:1], s / top) for n, s in gain.references.items() if s is not None]
        track = Track(gain.text / top, gain.sandbox / top, marks)
    return Row([gain.solver.title], figures, track)


def verdict(gain: Gain) -> str:
    """One model's result as a sentence, which claims no more than its intervals allow."""
    if gain.gain is None:
        return f"{gain.solver.title} has no question that was scored in both modes."
    change = f"from {wording.score(gain.text)} to {wording.score(gain.sandbox)}"
    sentence = {
        1: f"The interpreter raises {gain.solver.title} {change}",
        -1: f"The interpreter lowers {gain.solver.title} {change}",
        0: f"The interpreter makes no clear difference to {gain.solver.title}, {change}",
        None: f"With the interpreter, {gain.solver.title} goes {change}",
    }[_direction(gain.gain)]
    sentence += f" ({_difference(gain.gain)}, n = {gain.questions:,})."
    if (over := gain.sandbox_over_classic) and over.questions == gain.questions:
        stands = {1: "above", -1: "below", 0: "not clearly apart from"}
        if (side := _direction(over)) is not None:
            classic = wording.score(gain.references[CLASSIC])
            sentence += f" That is {stands[side]} classic's {classic} ({_difference(over)})."
    if (guess := gain.references.get(GUESS)) is not None and (gain.sandbox or 0) <= guess:
        sentence += f" The blind guess scores {wording.score(guess)} on the same questions."
    return sentence


def _direction(difference: Estimate) -> int | None:
    if difference.low is None or difference.high is None:
        return None
    return (difference.low > 0) - (difference.high < 0)


def _difference(difference: Estimate) -> str:
    margin = ", no interval" if difference.low is None else f" {wording.margin(difference)}"
    return wording.score(difference, signed=True) + margin


def leaderboard_blocks(summary: Summary) -> Iterator[Block]:
    standings, total = summary.leaderboard, len(summary.section.places)
    top = _axis_top(e.mean for s in standings for e in (s.score, s.noiseless) if e)
    first_apart = next((standing for standing in standings if not standing.ranked), None)
    rows = [_standing_row(s, total, top, s is first_apart) for s in standings]
    yield Heading("Leaderboard")
    header = Row(["Solver", "Mode"], ["All", "95%", "Noiseless", "n"])
    yield _without_blank_columns(Table(header, rows, top))
    if any(standing.noiseless for standing in standings):
        yield Note("Bars: all questions, and in a lighter shade the noiseless.", about_graphic=True)
    if any(0 < standing.questions < total for standing in standings):
        apart = f" Rows with under {RANKED_SHARE:.0%} come last, unranked." if first_apart else ""
        yield Note(f"* Not on all {total:,} questions, so not like for like.{apart}")
    yield from _interval_notes(summary)
    if not summary.gains and any(standing.solver.is_model for standing in standings):
        yield Note("No model has run in both modes with the same settings; --mode both does that.")


def _standing_row(standing: Standing, total: int, top: float, starts_group: bool) -> Row:
    score, noiseless = standing.score, standing.noiseless
    return Row(
        [standing.solver.title, standing.solver.mode],
        [
            wording.score(score),
            wording.interval(score),
            wording.score(noiseless),
            starred(f"{standing.questions:,}", 0 < standing.questions < total),
        ],
        Bar(score.mean / top, noiseless.mean / top if noiseless else None) if score else None,
        style_of(standing.solver),
        starts_group,
    )


def _interval_notes(summary: Summary) -> Iterator[Note]:
    if summary.methods.intervals_vary:
        yield Note(intervals_text(summary.methods))
    if any(
        not estimate.varies for estimate in headline_estimates(summary.leaderboard, summary.gains)
    ):
        yield Note(
            f"A 95% interval needs scores that vary, and enough types or seeds ({MIN_CLUSTERS})."
        )


def _without_blank_columns(table: Table) -> Table:
    columns = zip(*(row.figures for row in table.rows), strict=True)
    kept = [
        name in _ALWAYS_SHOWN or any(figure != wording.NONE for figure in column)
        for name, column in zip(table.header.figures, columns, strict=True)
    ]
    header, *rows = (
        replace(row, figures=list(compress(row.figures, kept)))
        for row in (table.header, *table.rows)
    )
    return replace(table, header=header, rows=rows)


def _axis_top(scores: Iterable[float | None]) -> float:
    return max(math.ceil(10 * max(filter(None, scores), default=0) - 1e-9), 1) / 10


def short_name(baseline: str) -> str:
    return baseline.removeprefix("baseline/")


def style_of(entrant: Entrant) -> str:
    return "reference" if entrant.is_baseline else ""


def starred(figure: str, is_partial: bool) -> str:
    """The mark goes in front, so that the digits of a column still line up."""
    return f"*{figure}" if is_partial else figure
