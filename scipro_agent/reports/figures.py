"""A report's figures for a paper: each as PDF, PNG and CSV, and the main table as LaTeX."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from scipro_agent.reports import breakdowns, wording
from scipro_agent.reports.breakdowns import Breakdown, BreakdownLine
from scipro_agent.reports.formats import save
from scipro_agent.reports.overlay import numbers_of
from scipro_agent.reports.report import Report, Summary
from scipro_agent.reports.rows import to_csv
from scipro_agent.reports.sections import SolverScores
from scipro_agent.reports.sheet import ANSWER_LINE, TRUTH_LINE, draw_question, styled
from scipro_agent.reports.solvers import COLOURS, GUESS, ReportedSolver, without_provider
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.scoring.statistics import Mean
from scipro_agent.terminal import printable

WIDTH = 3.4
"""Inches: one column of a journal."""
FLOOR, CEILING = GUESS, "baseline/model-fit"
_STYLE = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "figure.constrained_layout.use": True,
}
_MARKERS = {"sandbox": "o", "text": "s", "image": "^", "baseline": "D"}
_LINES = {"sandbox": "-", "text": "--", "image": "-.", "baseline": ":"}
_MOST_LINES = 6
"""In one panel. With more, each model gets a panel of its own."""
_MOST_PANELS = 16

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Plotted:
    name: str
    figure: Figure
    rows: Rows


def write_figures(report: Report, folder: Path) -> Iterator[Path]:
    """Yields each file as it is written. A figure that the stores have no data for is left out."""
    plotter = _Plotter(report)
    with styled(_STYLE):
        for number, summary in enumerate(report.summaries):
            suffix = f"-{_slug(summary, number)}" if len(report.summaries) > 1 else ""
            for plotted in plotter.of_section(summary):
                yield from _write(plotted, folder / (plotted.name + suffix))
            save(table := folder / f"table{suffix}.tex", _latex(summary).encode())
            yield table
        sections = [summary.section for summary in report.summaries]
        ladders = [found for found in breakdowns.by_resolution(sections) if len(found.groups) > 1]
        for plotted in plotter.curves("resolution", "Resolution", ladders):
            yield from _write(plotted, folder / plotted.name)


def _slug(summary: Summary, number: int) -> str:
    key = summary.section.key
    parts = [number + 1, Path(key.suite).name, key.resolution, key.intensity]
    return re.sub(r"[^\w-]+", "_", "-".join(str(part) for part in parts if part))[:60]


def _write(plotted: Plotted, stem: Path) -> Iterator[Path]:
    numbers = to_csv(plotted.rows, list(plotted.rows[0]))
    contents = {"csv": numbers.encode(errors="backslashreplace")}
    for form, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
        plotted.figure.savefig(file := io.BytesIO(), format=form, dpi=300, metadata=metadata)
        contents[form] = file.getvalue()
    for form, content in contents.items():
        save(path := stem.with_name(f"{stem.name}.{form}"), content)
        yield path


class _Plotter:
    """Gives each model one colour in every figure."""

    def __init__(self, report: Report) -> None:
        self._report = report
        solvers = [s.solver for summary in report.summaries for s in summary.leaderboard]
        self._colours = report.colours
        titles = {solver.title for solver in solvers}
        self._is_bare = len(set(map(without_provider, titles))) == len(titles)

    def of_section(self, summary: Summary) -> Iterator[Plotted]:
        section = summary.section
        yield from self._leaderboard(summary)
        yield from self._gain(summary)
        by_noise = breakdowns.breakdowns(section, "tier:noise")
        yield from self.curves(
            "tier-by-noise", "Noise", by_noise or breakdowns.breakdowns(section, "noise")
        )
        yield from self.curves("rung", "Rung", breakdowns.breakdowns(section, "rung"))
        yield from self._cost(summary)
        if not self._report.records.commitment:
            yield from self._answers(summary)

    def _name(self, solver: ReportedSolver, width: int = 26, *, mode: bool = False) -> str:
        title = without_provider(solver.title) if self._is_bare else solver.title
        title = wording.shortened(printable(title), 70) + "†" * solver.is_agent
        return textwrap.fill(
            f"{title}, {solver.mode}" if mode and solver.is_model else title, width
        )

    def _style(self, solver: ReportedSolver, mode: str | None = None) -> dict[str, Any]:
        mode = "baseline" if solver.is_baseline else mode or solver.mode
        colour = self._colours.get(solver.title) or ("0.6" if solver.spec == FLOOR else "0.1")
        face = "white" if mode in ("text", "image") or solver.spec == CEILING else colour
        return {"color": colour, "marker": _MARKERS[mode], "markerfacecolor": face}

    def _leaderboard(self, summary: Summary) -> Iterator[Plotted]:
        if not (shown := [standing for standing in summary.leaderboard if standing.score]):
            return
        total = len(summary.section.questions)
        names = [
            self._name(s.solver, mode=True) + (f" (n={s.questions})" if s.questions < total else "")
            for s in shown
        ]
        figure, axes = _row_figure(names)
        for place, standing in enumerate(shown):
            _point(axes, standing.score, y=place, **self._style(standing.solver))
        axes.set(xlim=(0, 1.01), xlabel="Score")
        _references(figure, axes, summary, across=False)
        yield Plotted("leaderboard", figure, [_row(s.solver, s.score) for s in shown])

    def _gain(self, summary: Summary) -> Iterator[Plotted]:
        if not (gains := [gain for gain in summary.gains if gain.gain]):
            return
        pairs = {gain.modes for gain in gains}
        named = [f"{g.modes[1]} − {g.modes[0]}" for g in gains]
        figure, axes = _row_figure(
            [
                self._name(gain.solver) + f"\n{pair}" * (len(pairs) > 1)
                for gain, pair in zip(gains, named, strict=True)
            ]
        )
        for place, gain in enumerate(gains):
            _point(axes, gain.gain, y=place, **self._style(gain.solver))
        axes.axvline(0, color="0.3", linewidth=0.6)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_xlabel("Paired gain in score" + f", {named[0]}" * (len(pairs) == 1))
        rows = [
            _row(g.solver, g.gain, "gain")
            | {"over": g.modes[0], "before": g.before, "after": g.after}
            for g in gains
        ]
        yield Plotted("gain", figure, rows)

    def curves(
        self, name: str, axis: str, found: list[Breakdown], *, is_part: bool = False
    ) -> Iterator[Plotted]:
        """Score against the groups: a panel for each breakdown or, with many lines, each model."""
        found = [each for each in found if len(each.groups) > 1]
        lines = [line for each in found for line in each.lines if not line.gain_over]
        solvers = list(dict.fromkeys(line.solver for line in lines if any(line.values)))
        if not solvers:
            return
        models = list(dict.fromkeys(s.title for s in solvers if not s.is_baseline))
        is_crowded = sum(not solver.is_baseline for solver in solvers) > _MOST_LINES
        if is_crowded and len(found) > 1:  # All in one figure would not fit a page.
            for letter, each in zip(ascii_lowercase, found, strict=False):
                yield from self.curves(f"{name}-{letter}", axis, [each], is_part=True)
            return
        panels = [(each, m) for m in (models if is_crowded else [None]) for each in found]
        across = len(found) if 1 < len(found) <= 3 else min(len(panels), 3 if is_crowded else 2)
        keyed = [solver for solver in solvers if solver.is_baseline or not is_crowded]
        height = {1: 2.1, 2: 1.45, 3: 1.15}[across]
        figure, grid = _panel_figure(len(panels), across, height, 0.5 + 0.07 * len(keyed))
        for axes, (breakdown, model) in zip(grid, panels, strict=True):
            chosen = [
                line
                for line in breakdown.lines
                if not line.gain_over
                and (line.solver.is_baseline or model in (None, line.solver.title))
            ]
            self._panel(axes, breakdown, chosen, across)
            own = [self._name(s, 54 // across) for s in solvers if s.title == model][:1]
            title = own or [textwrap.fill(_covered(breakdown), 54 // across)] * (len(found) > 1)
            axes.set_title("".join(title), pad=3)
        figure.supxlabel(axis, fontsize=7)
        figure.supylabel("Score", fontsize=7)
        keys = {self._name(s, 28, mode=True): self._line_style(s) for s in keyed}
        if is_crowded:
            modes = dict.fromkeys(s.mode for s in solvers if not s.is_baseline)
            keys = {
                m: {"color": "0.4", "marker": _MARKERS[m], "linestyle": _LINES[m]} for m in modes
            } | keys
        _legend(figure, keys, _covered(found[0]) if is_part else None)
        rows = [
            {"within": each.within, "of": each.of, axis.lower(): group} | _row(line.solver, value)
            for each in found
            for line in each.lines
            for group, value in zip(each.groups, line.values, strict=True)
            if value and not line.gain_over
        ]
        yield Plotted(name, figure, rows)

    def _line_style(self, solver: ReportedSolver) -> dict[str, Any]:
        if solver.is_baseline:
            dashes = "--" if solver.spec == CEILING else ":"
            return self._style(solver) | {"linestyle": dashes, "marker": "", "linewidth": 0.8}
        return self._style(solver) | {"linestyle": _LINES[solver.mode]}

    def _panel(self, axes: Axes, found: Breakdown, lines: list[BreakdownLine], across: int) -> None:
        is_noise = found.by.endswith("noise")
        places = np.array(found.groups, float) if is_noise else np.arange(len(found.groups))
        for index, line in enumerate(lines):
            style = self._line_style(line.solver)
            style["markersize"] = 3.5 - across / 2
            # A little apart, so that one solver's intervals do not hide another's.
            shifted = places + (index - (len(lines) - 1) / 2) * np.ptp(places) / 150
            means = [value.mean if value else np.nan for value in line.values]
            axes.plot(shifted, means, **style)
            for x, value in zip(shifted, line.values, strict=True):
                if value and value.low is not None and value.high and not line.solver.is_baseline:
                    axes.plot([x, x], [value.low, value.high], color=style["color"], linewidth=0.5)
        if is_noise:
            axes.xaxis.set_major_locator(MaxNLocator(6 - across))
        else:
            is_tight = across > 1 and max(map(len, found.groups)) > 3
            axes.set_xticks(places, list(map(printable, found.groups)), rotation=40 * is_tight)
        axes.set(ylim=(-0.02, 1.02), yticks=[0, 0.5, 1])

    def _cost(self, summary: Summary) -> Iterator[Plotted]:
        priced = [
            (s, s.cost_of_attempt) for s in summary.leaderboard if s.ranked and s.cost_of_attempt
        ]
        if not priced:
            return
        numbers = {
            title: n for n, title in enumerate(dict.fromkeys(s.solver.title for s, _ in priced), 1)
        }
        figure = Figure(figsize=(WIDTH, 2.6 + 0.07 * len(numbers)))
        axes = figure.add_subplot(xscale="log", ylim=(0, 1.02), ylabel="Score")
        keys = {}
        for standing, cost in priced:
            solver, style = standing.solver, self._style(standing.solver)
            assert standing.score
            _point(axes, standing.score, x=cost, **style)
            # Past the palette's length colours repeat, so numbers tell the models apart.
            number = f"{numbers[solver.title]} " * (len(numbers) > len(COLOURS) // 2)
            place = cost, standing.score.mean
            axes.annotate(number, place, (3, 2), textcoords="offset points", fontsize=6)
            keys[number + self._name(solver)] = {"color": style["color"], "linewidth": 3}
        for standing, _ in priced:
            style = self._style(standing.solver) | {"color": "0.4", "linestyle": ""}
            keys[standing.solver.mode] = style | {
                "markerfacecolor": "0.4" if standing.solver.mode == "sandbox" else "white"
            }
        costs = [cost for _, cost in priced]
        axes.set_xlim(
            10 ** np.floor(np.log10(min(costs)) - 0.1), 10 ** np.ceil(np.log10(max(costs)) + 0.1)
        )
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xlabel("US dollars for one scored attempt")
        _references(figure, axes, summary, across=True, keys=keys)
        yield Plotted("cost", figure, [_row(s.solver, s.score) | {"cost": c} for s, c in priced])

    def _answers(self, summary: Summary) -> Iterator[Plotted]:
        """For each of a few types, every solver's answers over its most answered question."""
        section = summary.section
        results = [r for r in section.results if not r.solver.is_baseline] or section.results
        answered = np.sum([result.repeats for result in results], axis=0)
        chosen: dict[str, int] = {}
        for index in np.argsort(-answered, kind="stable"):
            if answered[index] and not section.questions[index].withheld:
                chosen.setdefault(section.labels[index].type, int(index))
        # One type of each series before a second of any.
        firsts = {name[:1]: name for name in sorted(chosen, reverse=True)}
        for name in [*sorted(firsts.values()), *sorted(chosen.keys() - firsts.values())][:6]:
            yield from self._answers_to(summary, chosen[name], results[:_MOST_PANELS])

    def _answers_to(
        self, summary: Summary, index: int, results: Sequence[SolverScores]
    ) -> Iterator[Plotted]:
        question = summary.section.questions[index]
        tried = {
            result.solver: attempts
            for result in results
            if (
                attempts := [
                    a for a in result.attempts if a.problem == question.problem and a.scored
                ]
            )
        }
        with StoreReader(next(iter(tried.values()))[0].run.store) as store:
            problem = store.problem(question.problem)
        across = min(len(tried), 2 if len(tried) < 5 else 3)
        figure, grid = _panel_figure(len(tried), across, {1: 2.6, 2: 1.6, 3: 1.2}[across], 0.55)
        answers = [[a.answer for a in each if a.answer is not None] for each in tried.values()]
        is_drawn = draw_question(grid, problem, question.truth.answer, answers)
        if not is_drawn:
            return
        figure.supxlabel(grid[0].get_xlabel(), fontsize=7)
        figure.supylabel(grid[0].get_ylabel(), fontsize=7)
        for axes, solver in zip(grid, tried, strict=True):
            axes.set(xlabel="", ylabel="")
            axes.set_title(self._name(solver, 50 // across, mode=True), pad=3)
            axes.locator_params(nbins=5 - across)
        _legend(
            figure, {f"truth of {printable(question.label.id)}": TRUTH_LINE, "answers": ANSWER_LINE}
        )
        stated: list[tuple[str, str, int, Any]] = [("truth", "", 0, question.truth.answer)]
        stated += [(s.title, s.mode, a.repeat, a.answer) for s in tried for a in tried[s]]
        rows = [
            {"solver": title, "mode": mode, "repeat": repeat, "element": element, "value": value}
            for title, mode, repeat, answer in stated
            for element, value in enumerate([] if answer is None else numbers_of(answer).tolist())
        ]
        yield Plotted("answers-" + re.sub(r"[^\w.-]+", "_", question.label.id)[:60], figure, rows)


def _covered(breakdown: Breakdown) -> str:
    parts = [breakdown.within and f"tier {breakdown.within}", breakdown.of]
    return printable(wording.shortened(": ".join(filter(None, parts)), 45))


def _row_figure(names: list[str]) -> tuple[Figure, Axes]:
    lines = max(name.count("\n") for name in names) + 1
    figure = Figure(figsize=(WIDTH, 0.75 + len(names) * (0.06 + 0.1 * lines)))
    axes = figure.add_subplot(ylim=(len(names) - 0.5, -0.5))
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    return figure, axes


def _panel_figure(
    panels: int, across: int, height: float, extra: float
) -> tuple[Figure, list[Axes]]:
    down = -(-panels // across)
    figure = Figure(figsize=(WIDTH, down * height + extra))
    grid = list(figure.subplots(down, across, sharey=True, squeeze=False).flat)
    for spare in grid[panels:]:
        spare.remove()
    return figure, grid[:panels]


def _point(
    axes: Axes, value: Mean | None, x: float | None = None, y: float | None = None, **style: Any
) -> None:
    """A mean with its interval, along whichever axis has no place given."""
    assert value
    ends: Any = [value.low, value.high] if value.low is not None else [value.mean] * 2
    axes.plot(*((ends, [y, y]) if x is None else ([x, x], ends)), color=style["color"])
    place: Any = (value.mean, y) if x is None else (x, value.mean)
    axes.plot(*place, clip_on=False, **style)


def _references(
    figure: Figure,
    axes: Axes,
    summary: Summary,
    *,
    across: bool,
    keys: dict[str, Any] | None = None,
) -> None:
    """The floor and the ceiling, where those baselines have run on every question."""
    keys = dict(keys or {})
    for standing in summary.leaderboard:
        role = {FLOOR: "floor: guess", CEILING: "ceiling: model-fit"}.get(standing.solver.spec)
        if role and summary.methods.rungs and standing.solver.spec == CEILING:
            continue  # On a ladder, strong models beat our own search.
        if role and standing.score and standing.questions == len(summary.section.questions):
            keys[role] = {
                "color": "0.4",
                "linewidth": 0.7,
                "linestyle": ":" if "floor" in role else "--",
            }
            (axes.axhline if across else axes.axvline)(standing.score.mean, zorder=0, **keys[role])
    _legend(figure, keys)


def _legend(figure: Figure, keys: dict[str, Any], title: str | None = None) -> None:
    if keys:
        handles = [Line2D([], [], **style) for style in keys.values()]
        figure.legend(
            handles,
            keys,
            loc="outside upper center",
            ncols=2,
            fontsize=6,
            columnspacing=1,
            title=title,
        )


def _row(solver: ReportedSolver, value: Mean | None, name: str = "score") -> dict[str, Any]:
    assert value
    numbers = {name: value.mean, "low": value.low, "high": value.high}
    return {"solver": solver.title, "mode": solver.mode, **numbers, "questions": value.questions}


_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "†": r"\dag{}",
    "≥": r"$\geq$",
}


def _latex(summary: Summary) -> str:
    def line(cells: Iterable[str]) -> str:
        text = (
            " ".join(printable(cell).split()).translate(str.maketrans(_LATEX)) for cell in cells
        )
        return " & ".join(text) + r" \\"

    rows = [
        [
            *(s.solver.title + "†" * s.solver.is_agent, s.solver.mode),
            *(wording.score(s.score), wording.interval(s.score), f"{s.questions:,}"),
            wording.cost(s.spend) if s.solver.is_model else wording.NONE,
        ]
        for s in summary.leaderboard
    ]
    header = line(["Solver", "Mode", "Score", "95% interval", "Questions", "Cost"])
    top = [r"% Needs \usepackage{booktabs}.", r"\begin{tabular}{llrrrr}", r"\toprule", header]
    return "\n".join([*top, r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}", ""])
