"""Is the new solver worse than the old? And how large a run would it take to tell?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from statistics import NormalDist
from typing import Literal

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.reports import wording
from scipro_agent.reports.blocks import Block, FigureTable, Heading, Note, Paragraph, Row
from scipro_agent.reports.report import select_records, why_empty
from scipro_agent.reports.sections import Mask, Section, SolverScores, sections_of
from scipro_agent.reports.solvers import CLASSIC, GUESS, reported_solvers, solvers_called
from scipro_agent.runs.store.records import NamedStore, Records, read_records
from scipro_agent.scoring.statistics import MIN_CLUSTERS, Mean, student_t_975
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.selection import MOST_SEEDS, Selection

Verdict = Literal["no worse", "worse", "undecided", "incomplete"]
POWER = 0.8
_REPEATS = (1, 2, 3, 5)


@dataclass(frozen=True)
class Comparison:
    section: Section
    """All the questions that either has, whatever their suites."""
    old: SolverScores
    new: SolverScores

    @property
    def paired(self) -> Mask:
        return np.isfinite(self.new.scores - self.old.scores)

    @property
    def difference(self) -> Mean | None:
        return self.section.difference(self.new, self.old)

    @property
    def unscored(self) -> int:
        """Attempts without a score, on the questions that both tried."""
        shared = np.isfinite(self.new.zeroed - self.old.zeroed)
        sides = (self.old, self.new)
        return sum(int((shared[s.questions] & np.isnan(s.attempt_scores)).sum()) for s in sides)

    def verdict(self, margin: float) -> Verdict:
        if self.unscored or (difference := self.difference) is None:
            return "incomplete"
        return verdict_of(difference, margin)


def verdict_of(difference: Mean, margin: float) -> Verdict:
    low, high = difference.low, difference.high
    if low is None or high is None:
        if difference.clusters < MIN_CLUSTERS:
            return "undecided"
        low = high = difference.mean  # Every cluster differs by the same.
    return "no worse" if low >= -margin else "worse" if high < 0 else "undecided"


def compare(
    sides: Sequence[tuple[Path, Sequence[str]]],
    selection: Selection,
    mode: str | None = None,
    scoring: Scoring = "standard",
    truth_from: str | None = None,
) -> Comparison:
    """Each side is a store, with the names that pick a solver in it. The old one comes first."""
    stores = [NamedStore(name, path) for name, (path, _) in zip(("old", "new"), sides, strict=True)]
    records = select_records(stores, selection, truth_from=truth_from)
    chosen = [
        (store.name, _the_solver(read_records([path], selection), path, names, mode))
        for store, (path, names) in zip(stores, sides, strict=True)
    ]
    current = [question for question in records.questions if not question.superseded]
    sections = sections_of(replace(records, questions=current), scoring, pooled=True)
    results = [
        result
        for name, key in chosen
        for section in sections
        for result in section.results
        if any(s.key == key and s.store_name in (name, "") for s in result.solver.stored)
    ]
    if len(results) < 2 or np.isnan(results[0].zeroed - results[1].zeroed).all():
        raise UsageError(
            "The two solvers have no question in common. Run both with the same --suite, --seed "
            "and --resolution."
        )
    return Comparison(sections[0], *results)


def _the_solver(records: Records, path: Path, names: Sequence[str], mode: str | None) -> str:
    if not records.attempts:
        raise UsageError(f"{path}: {why_empty(records)}")
    reported = reported_solvers(records.solvers)
    solvers = list(dict.fromkeys(reported[attempt.solver] for attempt in records.attempts))
    if names:
        solvers = [found for name in names for found in solvers_called(name, solvers, str(path))]
        solvers = [s for s in solvers if {s.title, s.full_title} & {*names}] or solvers
    else:
        # Any run brings these two along.
        for reference in (GUESS, CLASSIC):
            solvers = [solver for solver in solvers if solver.spec != reference] or solvers
    fitting = [s for s in solvers if s.is_baseline or mode in (None, s.mode)]
    if len(set(fitting)) != 1:
        titles = "; ".join(sorted({solver.full_title for solver in fitting or solvers}))
        raise UsageError(
            f"Pick one solver of {path}, as {path}:MODEL or by --mode. It has: {titles}."
        )
    return fitting[0].stored[0].key


def verdict_blocks(comparison: Comparison, margin: float) -> Iterator[Block]:
    yield from _scores(comparison)
    difference = comparison.difference
    if difference and difference.varies == "repeats":
        yield Note("The interval is over repeats of these same questions, and speaks of no others.")
    why = {
        "no worse": f"The new solver is shown to be no worse than the old by more than {margin:g}.",
        "worse": f"The new solver scores lower, perhaps by more than the margin of {margin:g}.",
        "undecided": f"A loss of {margin:g} is neither shown nor ruled out. --detect {margin:g} "
        "says how large a run would tell.",
        "incomplete": f"{wording.count(comparison.unscored, 'attempt')} went unscored, which may "
        "bias the difference. Run the same commands again to score them.",
    }
    verdict = comparison.verdict(margin)
    if verdict == "undecided" and difference and difference.low is None:
        yield Note(f"An interval needs at least {MIN_CLUSTERS} types, or as many draws over seeds.")
    yield Paragraph(f"Verdict: {verdict}. {why[verdict]}")


def _scores(comparison: Comparison) -> Iterator[Block]:
    section, paired, difference = comparison.section, comparison.paired, comparison.difference
    rows = []
    for side, result in (("old", comparison.old), ("new", comparison.new)):
        mean, title = section.mean(result, paired), result.solver.full_title
        name = title.replace(f" ({side})", "").replace(f"({side}, ", "(")
        rows.append(Row([name, side], [wording.score(mean), wording.interval(mean)]))
    figures = [wording.score(difference, signed=True), wording.margin(difference)]
    yield Heading(f"Paired on {wording.count(int(paired.sum()), 'question')}", level=1)
    header = Row(["Solver", ""], ["Score", "95%"])
    yield FigureTable(header, [*rows, Row(["new − old", ""], figures, style="gain")])
    either = np.isfinite(comparison.old.scores) | np.isfinite(comparison.new.scores)
    if lone := int((either & ~paired).sum()):
        yield Note(f"Left out: {wording.count(lone, 'question')} on which only one has a score.")


@dataclass(frozen=True)
class RunSize:
    seeds: int
    repeats: int
    attempts: int
    """For each solver."""
    cost: float | None
    """For both."""


def run_sizes(comparison: Comparison, change: float) -> list[RunSize]:
    """For each number of repeats, the fewest seeds that find `change` four times in five."""
    difference, paired = comparison.difference, comparison.paired
    labels = [label for label, kept in zip(comparison.section.labels, paired, strict=True) if kept]
    if any(label.seed is None for label in labels):
        raise UsageError("--detect plans a number of seeds, and these questions have none.")
    if not (difference and difference.standard_error):
        raise UsageError(
            "The pilot is too small to plan from: it needs differences that vary, over at least "
            "two types or seeds."
        )
    pilot_seeds = len({label.seed for label in labels})
    sides = (comparison.old, comparison.new)
    chance = [_repeat_variance(side, paired) for side in sides]
    known = [pair for pair in chance if pair is not None]
    # Variances of the mean over one seed's questions: what repeats reduce, and the rest.
    within = pilot_seeds * sum(single for single, _ in known)
    between = pilot_seeds * max(difference.standard_error**2 - sum(had for _, had in known), 0)
    clusters = difference.clusters / pilot_seeds
    # A small pilot knows the variance poorly, and too few seeds lose more than spare ones gain.
    caution = 1 + 1 / math.sqrt(max(difference.clusters - clusters, clusters - 1, 1))
    each = [_cost_of_attempt(side) for side in sides]
    sizes = []
    for repeats in _REPEATS if within and len(known) == 2 else (int(_repeats(comparison)),):
        seeds = _fewest_seeds(caution * (between + within / repeats), clusters, change)
        attempts = round(seeds * repeats * len(labels) / pilot_seeds)
        cost = None if None in each else attempts * sum(filter(None, each))
        sizes.append(RunSize(seeds, repeats, attempts, cost))
    return sizes


def _repeats(comparison: Comparison) -> float:
    sides = (comparison.old, comparison.new)
    return max(float(np.median(side.repeats[comparison.paired])) for side in sides)


def _repeat_variance(side: SolverScores, paired: Mask) -> tuple[float, float] | None:
    """What chance adds to its mean's variance: at one attempt a question, and as it was run."""
    if not side.solver.is_model:
        return 0.0, 0.0
    if (repeats := side.repeats[paired]).min() < 2:
        return None
    squares = np.nan_to_num(side.attempt_scores - side.scores[side.questions]) ** 2
    variances = np.bincount(side.questions, squares, paired.size)[paired] / (repeats - 1)
    return float(variances.sum()) / repeats.size**2, float(
        (variances / repeats).sum()
    ) / repeats.size**2


def _fewest_seeds(variance: float, clusters: float, change: float) -> int:
    """`variance` is that of the mean at one seed, which has so many `clusters`."""
    z = NormalDist().inv_cdf(POWER)
    start = max(math.ceil(MIN_CLUSTERS / clusters), int((1.96 + z) ** 2 * variance / change**2), 1)
    for seeds in count(start):
        freedom = max(clusters * (seeds - 1), clusters - 1, 3)
        if (student_t_975(freedom) + z) * math.sqrt(variance / seeds) <= change:
            break
    return seeds


def _cost_of_attempt(side: SolverScores) -> float | None:
    return None if side.spend.unpriced else side.spend.cost / int(side.repeats.sum())


def size_blocks(comparison: Comparison, change: float) -> Iterator[Block]:
    sizes = run_sizes(comparison, change)
    yield from _scores(comparison)
    yield Heading(f"To find a change of {change:g} with {POWER:.0%} power")
    rows = [
        Row(
            [f"--seed 0-{size.seeds - 1} --repeats {size.repeats}".replace("0-0 ", "0 ")],
            [
                *(f"{number:,}" for number in (size.seeds, size.repeats, size.attempts)),
                "unknown" if size.cost is None else f"${size.cost:,.2f}",
            ],
        )
        for size in sizes
    ]
    yield FigureTable(Row(["Flags"], ["Seeds", "Repeats", "Attempts", "Cost"]), rows)
    yield Note("Attempts are for each solver, on the pilot's types. The cost is for both.")
    if len(sizes) == 1 and (comparison.old.solver.is_model or comparison.new.solver.is_model):
        yield Note("A pilot with --repeats 2 would also show what repeats buy.")
    if comparison.difference and comparison.difference.varies != "within_strata":
        yield Note("One seed cannot tell chance from differences between types, so this errs high.")
    if sizes[0].seeds > MOST_SEEDS:
        yield Note(f"One run takes at most {MOST_SEEDS:,} seeds.")
