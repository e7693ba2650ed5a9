"""One attempt in the terminal: how it ended, and all that was said and run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from scipro_agent.errors import UsageError
from scipro_agent.reports import wording
from scipro_agent.reports.attempts import Match, Passage, clipped, output_title, passages
from scipro_agent.reports.blocks import FigureTable, Heading, Note, Row
from scipro_agent.reports.formats import save
from scipro_agent.reports.terminal import plain, print_blocks, write
from scipro_agent.scoring.truth import Scoring
from scipro_agent.terminal import printable

_MOST_LISTED = 40
_STYLES = {"prompt": "dim", "reasoning": "dim italic", "notice": "yellow"}
# The most lines, and the longest line, that are shown without --full.
_WORDS, _CODE, _OUTPUT = (150, 3000), (150, 300), (45, 600)


def print_attempt(match: Match, scoring: Scoring, *, full: bool) -> None:
    console = Console()
    problem, transcript = match.read()
    whole = [piece for step in passages(transcript) for piece in _pieces(step, full)]
    shown = [text if full else clipped(text, *limits) for _, text, _, limits in whole]
    with console.capture() as capture:
        console.print(plain(match.title, "bold reverse"))
        console.print(plain(match.whereabouts, "dim"))
        for (title, _, style, limits), text in zip(whole, shown, strict=True):
            _print_piece(console, title, _styled(text, style), is_prose=limits is _WORDS)
        facts = match.facts(problem, scoring, None if full else 8)
        _print_piece(console, "Result", plain("\n".join(f"{k:<7} {v}" for k, v in facts.items())))
        if trace := match.traceback():
            _print_piece(console, "Traceback", plain(trace.rstrip(), "red"))
        if shown != [text for _, text, _, _ in whole]:
            console.print(Text("\nLong parts are shortened. --full shows everything.", "dim"))
    write(capture.get(), console)


def _pieces(step: Passage, full: bool) -> Iterator[tuple[str, str, str, tuple[int, int]]]:
    """The title, text, style and limits of each part of a step."""
    if step.kind == "script" and not full:
        yield step.title, "[--full shows the script and the code that called it.]", "dim", _WORDS
    elif step.kind in ("cell", "script", "unrun"):
        yield step.title, step.text, "code", _CODE
    else:
        yield step.title, step.text, _STYLES.get(step.kind, ""), _WORDS
    if cell := step.cell:
        where = "\n[To see plots, use --notebook or report --format html.]" if cell.images else ""
        style = "" if cell.outcome == "ok" else "red"
        yield output_title(cell), cell.output.rstrip("\n") + where, style, _OUTPUT


def _styled(text: str, style: str) -> Text:
    if style != "code":
        return plain(text, style)
    code = Syntax("", "python", theme="ansi_dark").highlight(printable(text))
    code.rstrip()
    return code


def _print_piece(console: Console, title: str, text: Text, *, is_prose: bool = False) -> None:
    console.print()
    console.print(Text(f"── {printable(title)} ".ljust(min(console.width, 100), "─"), "bold cyan"))
    # Code, and anything sent to a file, keeps its lines, so that it can be copied as written.
    console.print(text, soft_wrap=not (is_prose and console.is_terminal))


def save_picture(match: Match, path: Path) -> str:
    """Write the answer and the truth over the data, and say what was written."""
    from scipro_agent.reports.sheet import answer_picture

    if path.suffix.lower() != ".png":
        raise UsageError(f"--picture takes the name of a PNG file, not '{path}'.")
    save(path, answer_picture(match.read()[0], match.question.truth.answer, match.attempt.answer))
    return f"Wrote {path} ({match.title})."


def print_matches(
    matches: Sequence[Match], heading: str, advice: str, scoring: Scoring = "standard"
) -> None:
    """List the attempts by the numbers that --attempt takes, with whatever tells them apart."""
    columns: dict[str, list[str]] = {
        "Solver": [match.solver.title for match in matches],
        "Mode": [match.attempt.solver.mode for match in matches],
        "Question": [
            m.question.label.id + " (superseded)" * m.question.superseded for m in matches
        ],
        "Suite": [re.sub(r".*[/\\]", "", match.question.suite) for match in matches],
        "Size": [match.question.label.resolution or "" for match in matches],
        "Seed": ["" if m.question.seed is None else str(m.question.seed) for m in matches],
        "Repeat": [str(match.attempt.repeat) for match in matches],
    }
    names = {k: v for k, v in columns.items() if k in ("Solver", "Mode") or len(set(v)) > 1}
    rows = []
    for index, match in enumerate(matches[:_MOST_LISTED]):
        score = wording.score(match.attempt.score(match.question.truth, scoring))
        figures = [match.attempt.status, score, str(index + 1)]
        rows.append(Row([column[index] for column in names.values()], figures))
    first = f" These are the first {len(rows)}." if len(rows) < len(matches) else ""
    print_blocks(
        [
            Heading(heading),
            FigureTable(Row(list(names), ["Status", "Score", "N"]), rows),
            Note(advice + first),
        ]
    )
