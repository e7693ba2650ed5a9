"""The report as JSON, for a user's own tables and plots."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

from scipro_agent.reports.entrants import Entrant
from scipro_agent.reports.methods import methods_text
from scipro_agent.reports.published import CAVEAT, PUBLISHED
from scipro_agent.reports.report import Report, Summary
from scipro_agent.runs.store.records import Spend
from scipro_agent.version import VERSION


def to_json(report: Report) -> str:
    document = {
        "version": VERSION,
        "scoring": report.scoring,
        "attempts": len(report.records.attempts),
        "duplicates": report.records.duplicates,
        "spend": report.spend,
        "sections": [_section(summary) for summary in report.summaries],
        "by_resolution": report.by_resolution or [],
        "published": {"caveat": CAVEAT, "scores": [score._asdict() for score in PUBLISHED]},
    }
    return json.dumps(_plain(document), indent=1, allow_nan=False) + "\n"


def _section(summary: Summary) -> dict[str, Any]:
    scope, methods = summary.section.scope, summary.methods
    return scope._asdict() | {
        "questions": methods.questions,
        "gains": summary.gains,
        "leaderboard": summary.leaderboard,
        "breakdowns": [found for by in summary.breakdowns.values() for found in by],
        "noise_dependence": summary.noise_dependence,
        "failures": summary.failures,
        "methods": _plain(methods)
        | {
            "solvers": [_plain(s) | {"settings": s.settings} for s in methods.solvers],
            "commands": [" ".join(parts) for parts in methods.commands],
            "text": methods_text(scope, methods),
        },
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Entrant):
        return {"model": value.name, "mode": value.mode, "variant": value.variant}
    if isinstance(value, Spend):
        return _spend(value)
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _spend(spend: Spend) -> dict[str, Any]:
    counts = {"requests": spend.requests, "unmetered": spend.unmetered, "unpriced": spend.unpriced}
    return counts | spend.known() | {"cost_at_least": spend.cost}
