"""A report as the bytes of a file, in any of its formats."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rich.console import Console

from scipro_agent.errors import UsageError
from scipro_agent.reports.as_json import to_json
from scipro_agent.reports.breakdowns import DIMENSIONS
from scipro_agent.reports.markdown import to_markdown
from scipro_agent.reports.report import build_report
from scipro_agent.reports.rows import rows_of, to_csv
from scipro_agent.reports.tables import report_blocks
from scipro_agent.reports.terminal import print_records
from scipro_agent.runs.store.records import Records
from scipro_agent.scoring.truth import Scoring

Format = Literal["table", "csv", "json", "markdown", "html"]


def render(records: Records, form: Format, scoring: Scoring, by: Sequence[str] = ()) -> bytes:
    """In UTF-8. The page has every breakdown, and so has JSON unless `by` names some."""
    match form:
        case "table":
            file = io.StringIO()
            print_records(records, scoring, by, Console(file=file, width=100, color_system=None))
            text = file.getvalue()
        case "csv":
            text = to_csv(rows_of(records, scoring))
        case "json":
            text = to_json(build_report(records, scoring, by or DIMENSIONS))
        case "markdown":
            text = to_markdown(report_blocks(build_report(records, scoring, by)))
        case "html":
            from scipro_agent.reports.page.build import to_html

            text = to_html(build_report(records, scoring, DIMENSIONS))
    return text.encode(errors="backslashreplace")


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
