"""The numbers behind the page's charts, which its script draws."""

from typing import Any

from scipro_agent.reports.breakdowns import Breakdown
from scipro_agent.reports.entrants import Entrant
from scipro_agent.reports.page.archive import solver_name
from scipro_agent.reports.report import Summary
from scipro_agent.reports.standings import Standing
from scipro_agent.terminal import printable

Chart = dict[str, Any]


def line_chart(breakdown: Breakdown) -> Chart:
    """Score against noise, or against resolution."""
    numeric = breakdown.by == "noise"
    positions = [float(g) if numeric else index for index, g in enumerate(breakdown.groups)]
    series = [
        _series(line.solver)
        | {"points": [[x, v.mean] for x, v in zip(positions, line.values, strict=True) if v]}
        for line in breakdown.lines
        if not line.is_gain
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
        elif cost := _cost_of_attempt(standing):
            priced.append(_series(standing.solver) | {"points": [[cost, standing.score.mean]]})
    axis = "US dollars for one scored attempt"
    return {"title": "", "axis": axis, "log": True, "series": priced + levels} if priced else None


def _cost_of_attempt(standing: Standing) -> float | None:
    scored = sum(standing.statuses.values()) - standing.unscored
    return None if standing.spend.unpriced else standing.spend.cost / scored


def _series(entrant: Entrant) -> Chart:
    return {
        "name": solver_name(entrant),
        "model": printable(entrant.title),
        "mode": "baseline" if entrant.is_baseline else entrant.mode,
    }
