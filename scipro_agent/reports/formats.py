"""A report as the bytes of a file: text, Markdown, JSON, CSV or a page."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

from rich.console import Console

from scipro_agent.errors import UsageError
from scipro_agent.reports.blocks import Block, Command, FigureTable, Heading, Note, TextTable
from scipro_agent.reports.breakdowns import DIMENSIONS, EFFORTS, BreakdownLine
from scipro_agent.reports.document import PUBLISHED, PUBLISHED_CAVEAT, report_blocks
from scipro_agent.reports.methods import methods_text
from scipro_agent.reports.report import Gain, Report, Summary, build_report
from scipro_agent.reports.rows import rows_of, to_csv
from scipro_agent.reports.solvers import ReportedSolver
from scipro_agent.reports.terminal import print_blocks
from scipro_agent.runs.store.records import Records, Spend
from scipro_agent.scoring.truth import Scoring
from scipro_agent.terminal import printable
from scipro_agent.version import VERSION

Format = Literal["table", "csv", "json", "markdown", "html"]

EVERY_BREAKDOWN = (*(name for name in DIMENSIONS if name != "seed"), *EFFORTS)
_SUFFIXES: dict[str, Format] = {
    "": "table",
    ".txt": "table",
    ".md": "markdown",
    ".markdown": "markdown",
    ".json": "json",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
}


def format_of(path: Path) -> Format:
    """The format that a file's suffix stands for."""
    if (form := _SUFFIXES.get(path.suffix.lower())) is None:
        raise UsageError(
            f"A report cannot be written as {path.suffix}. End the name in .txt, .md, .json, .csv "
            "or .html, or give --format."
        )
    return form


def render(
    records: Records,
    form: Format,
    scoring: Scoring,
    by: Sequence[str] = (),
    versus: str | None = None,
    *,
    common: bool = False,
) -> bytes:
    """In UTF-8. The page has every breakdown, and so has JSON unless `by` names some."""
    if form == "csv" and not (common or records.commitment):
        return to_csv(rows_of(records, scoring)).encode(errors="backslashreplace")
    if form == "html" or (form == "json" and not by):
        by = list(dict.fromkeys([*EVERY_BREAKDOWN, *by]))
    report = build_report(records, scoring, by, versus, common=common)
    match form:
        case "table":
            console = Console(file=(file := io.StringIO()), width=100, color_system=None)
            print_blocks(report_blocks(report), console)
            text = file.getvalue()
        case "csv" if records.commitment:
            text = to_csv(_standing_rows(report), _STANDING_COLUMNS)
        case "csv":
            text = to_csv(rows_of(report.records, scoring))
        case "json":
            text = to_json(report)
        case "markdown":
            text = to_markdown(report_blocks(report))
        case "html":
            from scipro_agent.reports.page.build import to_html

            text = to_html(report)
    return text.encode(errors="backslashreplace")


_STANDING_COLUMNS = (
    *("solver", "mode", "suite", "resolution", "intensity", "score", "low", "high", "questions"),
    *("scored", "unscored", "cost", "scoring", "commitment"),
)


def _standing_rows(report: Report) -> Iterator[dict[str, Any]]:
    """The leaderboard, which is what a public CSV holds in place of the attempts."""
    for summary in report.summaries:
        for standing in summary.leaderboard:
            score = standing.score
            yield summary.section.key._asdict() | {
                "solver": standing.solver.title,
                "mode": standing.solver.mode,
                "score": score and score.mean,
                "low": score and score.low,
                "high": score and score.high,
                "questions": standing.questions,
                "scored": standing.scored,
                "unscored": standing.unscored,
                "cost": standing.spend.known()["cost"],
                "scoring": report.scoring,
                "commitment": summary.methods.commitment,
            }


def save(path: Path, content: bytes) -> None:
    """Write a file, but never over a store."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(15) == b"SQLite format 3":
                    raise UsageError(f"{path} is a database. Name another file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


# JSON


def to_json(report: Report) -> str:
    records = report.records
    document = {
        "version": VERSION,
        "scoring": report.scoring,
        "attempts": len(records.attempts),
        "duplicates": records.duplicates,
        "further_repeats": records.further_repeats,
        "truths_replaced": records.truths_replaced,
        "spend": records.spend,
        "sections": [_section(summary) for summary in report.summaries],
        "by_resolution": [found for by in report.by_resolution.values() for found in by],
        "published": {
            "caveat": PUBLISHED_CAVEAT,
            "scores": [score._asdict() for score in PUBLISHED],
        },
    }
    return json.dumps(_plain(document), indent=1, allow_nan=False) + "\n"


def _section(summary: Summary) -> dict[str, Any]:
    key, methods = summary.section.key, summary.methods
    return key._asdict() | {
        "questions": methods.questions,
        "gains": summary.gains,
        "leaderboard": summary.leaderboard,
        "differences": summary.every_difference(),
        "breakdowns": [found for by in summary.breakdowns.values() for found in by],
        "efforts": summary.efforts,
        "noise_dependence": summary.noise_dependence,
        "failures": summary.failures,
        "gaps": [" ".join(parts) for parts in summary.gaps],
        "methods": _plain(methods)
        | {
            "solvers": [_plain(s) | {"settings": s.settings} for s in methods.solvers],
            "commands": [" ".join(parts) for parts in methods.commands],
            "text": methods_text(key, methods),
        },
    }


def _plain(value: Any) -> Any:
    if isinstance(value, ReportedSolver):
        return {"model": value.name, "mode": value.mode, "variant": value.variant}
    if isinstance(value, Spend):
        counts = {name: getattr(value, name) for name in ("requests", "unmetered", "unpriced")}
        return counts | value.known() | {"cost_at_least": value.cost}
    if is_dataclass(value):
        plain = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, Gain):  # Each score goes by the name of its mode.
            first, second = value.modes
            names = {"before": first, "after": second, "over_classic": f"{second}_over_classic"}
            return {names.get(name, name): item for name, item in plain.items()}
        return (
            plain | {"is_gain": bool(value.gain_over)}
            if isinstance(value, BreakdownLine)
            else plain
        )
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


# Markdown, in which no name or message can be taken for markup

# An underscore inside a word is safe as it is. The rest would start markup, maths or a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]\s")


def to_markdown(blocks: Iterable[Block]) -> str:
    shown = (block for block in blocks if not (isinstance(block, Note) and block.about_graphic))
    return "\n\n".join(map(_block, shown)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escaped(text)}"
        case Command():
            return fenced(block.wrapped(100), "sh")
        case FigureTable(header, rows):
            rule = "|" + " :-- |" * len(header.names) + " --: |" * len(header.figures)
            first, *rest = (_row([*row.names, *row.figures]) for row in (header, *rows))
            return "\n".join([first, rule, *rest])
        case TextTable(names, cells):
            return "\n".join([_row(names), "|" + " :-- |" * len(names), *map(_row, cells)])
        case _:
            return escaped(block.text)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(escaped, cells)) + " |"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))


def fenced(text: str, language: str = "text") -> str:
    """A code block whose fence is longer than any run of backticks inside it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{printable(text)}\n{fence}"
