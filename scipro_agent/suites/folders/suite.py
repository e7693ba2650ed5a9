"""Finding the questions in a folder, and reading those that are selected."""

import logging
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from scipro_agent.datafiles.findings import Findings, Unreadable, blaming, quoted
from scipro_agent.errors import UsageError
from scipro_agent.suites.folders.authors import PROMPT_NAME, AuthorsPrompt
from scipro_agent.suites.folders.folder import QuestionFolder, find_spec
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection, is_secret
from scipro_agent.terminal import printable

MAX_QUESTIONS = 10_000

_AUTHORS_DEPTH = 3
"""How far below the suite their files are looked for: a checkout, a size, a type."""
_WARNINGS_SHOWN = 5
_TELLTALE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".dat",
    ".itx",
    ".toml",
    ".xy",
    ".xye",
    ".ibw",
    ".pxt",
    ".nxs",
)

_log = logging.getLogger(__name__)


class Source(Protocol):
    """A question on disk, which costs little until it is read."""

    @property
    def id(self) -> str: ...

    @property
    def resolution(self) -> str | None: ...

    @property
    def seed(self) -> int | None: ...

    def is_selected(self, selection: Selection) -> bool: ...

    def data_files(self) -> list[Path]: ...

    def read(self, suite_label: str, found: Findings) -> Question | None:
        """The question, or None with the reasons in `found.faults`."""
        ...


@dataclass(frozen=True)
class _Broken:
    """What looks like a question but cannot be one. To skip it would change a mean in silence."""

    id: str
    fault: str
    resolution = None
    seed = None

    def is_selected(self, selection: Selection) -> bool:
        return selection.names(self.id, "")

    def data_files(self) -> list[Path]:
        return []

    def read(self, suite_label: str, found: Findings) -> None:
        found.faults.append(self.fault)


def read_suite(selection: Selection) -> Iterator[Question]:
    """The selected questions of a folder, read one at a time.

    A bad selection is refused at the call, and a malformed question when its turn comes.
    Warnings are logged, which puts them on stderr unless the caller has set up logging.
    """
    return _read(selected_sources(selection), selection)


def _read(sources: list[Source], selection: Selection) -> Iterator[Question]:
    check = f"`scipro-agent questions check {shlex.quote(str(selection.suite))}`"
    warnings = 0
    for source in sources:
        question, found = examine(source, selection)
        if question is None:
            raise UsageError(f"{found.faults[0]}\n{check} lists every fault.")
        for warning in found.warnings:
            if (warnings := warnings + 1) <= _WARNINGS_SHOWN:
                _log.warning(printable(f"Warning: {source.id}: {warning}."))
        yield question
    if warnings > _WARNINGS_SHOWN:
        _log.warning(printable(f"{check} lists all {warnings} warnings."))


def examine(source: Source, selection: Selection) -> tuple[Question | None, Findings]:
    found = Findings()
    return source.read(str(selection.suite_label), found), found


def selected_sources(selection: Selection) -> list[Source]:
    suite = Path(selection.suite or "").expanduser()
    if not selection.suite or not os.path.isdir(suite):  # noqa: PTH112 (it never raises)
        raise UsageError(
            f"{selection.suite!r} is not a folder. A suite is paper, lab, frontier, a folder, "
            "or a simulator's .py file."
        )
    with blaming(suite):
        sources = _sources(suite)
    _refuse_drawing_flags(selection, sources)
    selected = [source for source in sources if source.is_selected(selection)]
    # A misspelt pattern beside a good one would leave questions out in silence.
    idle = [
        pattern
        for pattern in selection.patterns
        if not any(source.is_selected(Selection(patterns=(pattern,))) for source in sources)
    ]
    if selected and not idle:
        return selected
    what = quoted(idle[0]) if idle else "the selection"
    ids = ", ".join(source.id for source in sources[:5]) + ", …" * (len(sources) > 5)
    raise UsageError(
        f"No question in {suite} matches {what}. --questions takes types and ids ({ids}), "
        "and --noise and --seed what the questions state."
    )


def _refuse_drawing_flags(selection: Selection, sources: list[Source]) -> None:
    columns = sorted({source.resolution for source in sources if source.resolution}, key=int)
    flags = {
        "--seed": selection.seeds and all(source.seed is None for source in sources),
        "--intensity": selection.intensity is not None,
        "--resolution": selection.resolution is not None and not columns,
    }
    if given := [flag for flag, is_given in flags.items() if is_given]:
        raise UsageError(f"{given[0]} draws a built-in suite. A folder is fixed, so leave it out.")
    if absent := set(selection.seeds) - {source.seed for source in sources}:
        shown = "" if is_secret(seed := min(absent)) else f" {seed}"
        raise UsageError(f"No question in {selection.suite} states the seed{shown}.")
    if selection.resolution not in (None, *columns):
        raise UsageError(
            f"In the authors' files, --resolution picks a number of columns: {', '.join(columns)}. "
            "For one size, give its folder as --suite."
        )


def _sources(suite: Path) -> list[Source]:
    if path := find_spec(suite):
        return [QuestionFolder(path, suite)]
    specs, others, sources = [], [], list[Source]()
    for folder in _within_limit(_subfolders(suite)):
        if not os.access(folder, os.R_OK | os.X_OK):
            sources.append(_Broken(folder.name, f"{folder}: Permission denied."))
        elif path := find_spec(folder):
            specs.append(path)
        else:
            others.append(folder)
    if not specs:
        sources += _authors_prompts(suite)
    sources += [QuestionFolder(path, suite) for path in specs]
    sources += _forgotten(others, sources)
    if not sources:
        raise Unreadable(
            "it holds no questions. A suite is a folder of folders, each with a question.toml, "
            "or a tree of the authors' _Q.txt files."
        )
    return sorted(sources, key=lambda source: source.id)


def _subfolders(folder: Path) -> Iterator[Path]:
    """All but the hidden ones and those set aside with an underscore, such as __MACOSX."""
    with os.scandir(folder) as entries:
        yield from (
            Path(e.path) for e in entries if e.is_dir() and not e.name.startswith((".", "_"))
        )


def _within_limit(paths: Iterator[Path]) -> list[Path]:
    first = list(islice(paths, MAX_QUESTIONS + 1))
    if len(first) > MAX_QUESTIONS:
        raise Unreadable(f"it is past the limit of {MAX_QUESTIONS:,} questions. Split it.")
    return sorted(first)


def _authors_prompts(suite: Path) -> list[Source]:
    prompts: dict[str, Path] = {}
    sources: list[Source] = []
    for path in _within_limit(_prompt_files(suite, _AUTHORS_DEPTH)):
        if not (name := PROMPT_NAME.fullmatch(path.name)):
            fault = f"{path}: its name is not of the form TYPE_rCOLUMNS_nNOISE_Q.txt."
            sources.append(_Broken(path.name.removesuffix("_Q.txt"), fault))
        elif (first := prompts.setdefault(name["id"], path)) != path:
            raise Unreadable(f"it holds both {first} and {path}. Give the folder of one of them.")
        else:
            sources.append(AuthorsPrompt(path, name, suite))
    return sources


def _prompt_files(folder: Path, depth: int) -> Iterator[Path]:
    yield from folder.glob("[!.]*_Q.txt")
    for subfolder in _subfolders(folder) if depth and os.access(folder, os.R_OK) else ():
        yield from _prompt_files(subfolder, depth - 1)


def _forgotten(folders: list[Path], sources: list[Source]) -> list[Source]:
    """Folders with tables that no question uses, and no question.toml."""
    if not folders or any(source.resolution for source in sources):
        return []
    used = {os.path.realpath(path.parent) for source in sources for path in source.data_files()}
    remedy = "Add one, or begin the folder's name with _ to set it aside."
    return [
        _Broken(folder.name, f"{folder}: it holds data but no question.toml. {remedy}")
        for folder in folders
        if os.path.realpath(folder) not in used
        and any(path.suffix.lower() in _TELLTALE_SUFFIXES for path in folder.iterdir())
    ]
