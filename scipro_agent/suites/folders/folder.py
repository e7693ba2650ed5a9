"""One question folder: question.toml and the files that it names."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from scipro_agent.scoring.truth import Numbers
from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.folders import files
from scipro_agent.suites.folders.asking import Ask, ask_of, built_in, label_of
from scipro_agent.suites.folders.cleaning import clean, keep_as_stated, shaped
from scipro_agent.suites.folders.files import Unreadable
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.plausibility import outside_its_axis
from scipro_agent.suites.folders.spec import Entry, Settings, Spec, parse_spec
from scipro_agent.suites.folders.tables import describe, read_table
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import Solved, pose
from scipro_agent.suites.table import Table
from scipro_agent.terminal import printable

PROMPT_FILE = "prompt.txt"


def find_spec(folder: Path) -> Path | None:
    """question.toml, also as Notepad leaves it."""
    names = {path.name.lower(): path for path in sorted(folder.iterdir())}
    return names.get("question.toml") or names.get("question.toml.txt")


class QuestionFolder:
    """Reads question.toml at once, and the tables only when asked."""

    def __init__(self, path: Path, suite: Path) -> None:
        self.id = printable((path.parent if path.parent != suite else suite.resolve()).name)
        self.resolution: str | None = None
        self._path, self._suite = path, suite
        self._early = Findings()
        self._spec = Spec(Settings(), [], wrong_keys={"type", "noise"})
        with self._early.reading(path):
            text = files.read_text(path, suite, files.MAX_TEXT_BYTES)
            self._spec = parse_spec(text, lambda fault: self._early.blame(path, fault))

    def is_selected(self, selection: Selection) -> bool:
        """A folder whose type or noise is unreadable is in, unless no value could select it."""
        settings, wrong = self._spec.settings, self._spec.wrong_keys
        if kind := built_in(settings.type):
            types = [kind.name]
        else:
            types = list(kinds()) if settings.type or "type" in wrong else [""]
        is_named = any(selection.names(self.id, name) for name in types)
        return is_named and ("noise" in wrong or selection.has_noise(settings.noise))

    def data_files(self) -> list[Path]:
        return [self._locate(entry.file) for entry in self._spec.entries if entry.file]

    def read(self, suite_label: str, found: Findings) -> Question | None:
        found.faults += self._early.faults
        settings, ask = self._spec.settings, None
        with found.reading(self._path):
            ask = ask_of(self._spec)
        solved = [self._solved(entry, ask, found) for entry in self._spec.entries]
        verbatim = self._verbatim_prompt(found) if settings.verbatim else None
        if found.faults or ask is None:
            return None
        *examples, test = filter(None, solved)
        label = label_of(ask.kind, suite_label, self.id, settings.noise)
        label = replace(label, source=settings.source, uncertainty=settings.uncertainty)
        return pose(
            ask.kind,
            label,
            examples,
            test,
            statement=settings.statement,
            verbatim_prompt=verbatim,
            names=self._names(),
        )

    def _names(self) -> Sequence[str]:
        """A fixed statement may speak of datasets A and D, whose files are A.csv and D.csv."""
        stems = [Path(entry.file or "").stem for entry in self._spec.entries]
        are_letters = stems == sorted(set(stems) & set(ascii_uppercase))
        return stems if self._spec.settings.statement and are_letters else ascii_uppercase

    def _solved(self, entry: Entry, ask: Ask | None, found: Findings) -> Solved | None:
        """Whatever is wrong with the rest, the table is read for its own faults."""
        answer: Numbers | None = None
        with found.reading(self._path):
            if entry.file == "":
                raise Unreadable("a file's name is empty.")
            if ask and entry.answer is not None:
                answer = shaped(ask.kind, entry.answer)
        if not entry.file:
            return None
        path, remarks, solved = self._locate(entry.file), Findings(), None
        with found.reading(path):
            table = self._table(path, remarks)
            if ask and answer is not None:
                solved = self._cleaned(ask, table, answer, remarks)
            remarks.notes.insert(0, describe(solved[0] if solved else table))
        found.add_remarks(entry.file, remarks)
        return solved

    def _table(self, path: Path, remarks: Findings) -> Table:
        settings = self._spec.settings
        return read_table(
            path,
            self._suite,
            remarks,
            axes=settings.axes,
            decimal=settings.decimal,
            rounded_axes=bool(settings.statement),
        )

    def _cleaned(self, ask: Ask, table: Table, answer: Numbers, remarks: Findings) -> Solved:
        if self._spec.settings.statement:
            if ask.answer_factor not in (None, 1):
                raise Unreadable(f"under a fixed statement, answers must be in {ask.kind.unit}.")
            table, answer = keep_as_stated(ask.kind, table, answer, remarks)
        else:
            table, answer = clean(ask, table, answer, remarks)
        if np.isnan(answer).all():
            raise Unreadable("its answer is nan wherever it holds data.")
        remarks.warnings += outside_its_axis(ask.kind, table, answer)
        return table, answer

    def _verbatim_prompt(self, found: Findings) -> str | None:
        path, statement = self._path.with_name(PROMPT_FILE), self._spec.settings.statement
        with found.reading(path):
            prompt = files.read_text(path, self._suite, files.MAX_TABLE_BYTES)
            if statement and statement in prompt:
                return prompt
            raise Unreadable("verbatim = true needs a statement in question.toml that it contains.")
        return None

    def _locate(self, name: str) -> Path:
        """The file, also where Windows or macOS would find it under another spelling."""
        path = self._path.parent / name.replace("\\", "/").replace("\0", "?")
        if os.path.lexists(path) or not os.access(path.parent, os.R_OK) or not path.parent.is_dir():
            return path
        alike = [other for other in path.parent.iterdir() if _folded(other) == _folded(path)]
        return alike[0] if len(alike) == 1 else path


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", path.name).casefold()
