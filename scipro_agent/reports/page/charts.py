"""The numbers behind the page's charts, which its script draws."""

from typing import Any

from scipro_agent.reports.breakdowns import Breakdown
from scipro_agent.reports.report import Summary
from scipro_agent.reports.solvers import ReportedSolver
from scipro_agent.terminal import printable

Chart = dict[str, Any]


def line_chart(breakdown: Breakdown) -> Chart:
    """Score against noise, rung or resolution."""
    numeric = breakdown.by == "noise"
    positions = [float(g) if numeric else index for index, g in enumerate(breakdown.groups)]
    series = [
        _series(line.solver)
        | {"points": [[x, v.mean] for x, v in zip(positions, line.values, strict=True) if v]}
        for line in breakdown.lines
        if not line.gain_over
    ]
    ticks = list(zip(positions, map(printable, breakdown.groups), strict=True))
    title = printable(breakdown.of)
    return {"title": title, "axis": breakdown.by, "ticks": ticks, "series": series}


def cost_chart(summary: Summary) -> Chart | None:
    """Score against the cost of an attempt, with the baselines as levels. None without a cost."""
    priced, levels = [], []
    for standing in summary.leaderboard:
        if not (standing.score and standing.ranked):
            continue
        if standing.solver.is_baseline:
            levels.append(_series(standing.solver) | {"points": [], "level": standing.score.mean})
        elif cost := standing.cost_of_attempt:
            priced.append(_series(standing.solver) | {"points": [[cost, standing.score.mean]]})
    axis = "US dollars for one scored attempt"
    return {"title": "", "axis": axis, "log": True, "series": priced + levels} if priced else None


def _series(solver: ReportedSolver) -> Chart:
    return {
        "name": printable(solver.full_title),
        "model": printable(solver.title),
        "mode": "baseline" if solver.is_baseline else solver.mode,
    }
