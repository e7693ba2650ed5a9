"""One question folder: question.toml and the files that it names."""

import os
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import get_args

from scipro_agent.datafiles import files
from scipro_agent.datafiles.findings import Doubt, Findings, Unreadable
from scipro_agent.datafiles.reader import read_file
from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.folders.asking import built_in
from scipro_agent.suites.folders.building import DataSource, build_question, settle_doubts
from scipro_agent.suites.folders.named import named_question
from scipro_agent.suites.folders.seal import SPEC_FILE, is_untouched
from scipro_agent.suites.folders.spec import MAX_BYTES, QuestionKeys, Spec, parse_spec
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.selection import Selection
from scipro_agent.terminal import printable

PROMPT_FILE = "prompt.txt"


def find_spec(folder: Path) -> Path | None:
    """question.toml, also as Notepad leaves it."""
    names = {path.name.lower(): path for path in sorted(folder.iterdir())}
    return names.get(SPEC_FILE) or names.get(f"{SPEC_FILE}.txt")


class QuestionFolder:
    """Reads question.toml at once, and the tables only when asked."""

    def __init__(self, path: Path, suite: Path) -> None:
        self.id = printable((path.parent if path.parent != suite else suite.resolve()).name)
        self.resolution: str | None = None
        self._path, self._suite = path, suite
        self._early = Findings()
        self._spec = Spec(QuestionKeys(), [], wrong_keys={"type", "noise", "seed"})
        with self._early.reading(path):
            text = files.read_text(path, suite, MAX_BYTES)
            self._spec = parse_spec(text, lambda fault: self._early.blame(path, fault))
        self.seed = self._spec.settings.seed

    def is_selected(self, selection: Selection) -> bool:
        """A folder whose type or noise is unreadable is in, unless no value could select it."""
        settings, wrong = self._spec.settings, self._spec.wrong_keys
        if kind := built_in(settings.type):
            types = [kind.name]
        else:
            is_misspelt = settings.type and not (settings.quantity or self._spec.quantities)
            types = [settings.type or "", *(kinds() if is_misspelt or "type" in wrong else ())]
        return (
            any(selection.names(self.id, name) for name in types)
            and ("noise" in wrong or selection.has_noise(settings.noise))
            and ("seed" in wrong or selection.has_seed(self.seed))
        )

    def data_files(self) -> list[Path]:
        return [self._locate(entry.file) for entry in self._spec.entries if entry.file]

    def read(self, suite_label: str, found: Findings) -> Question | None:
        found.faults += self._early.faults
        spec, label = self._spec, Label(suite_label, self.id, "")
        if spec.quantities:
            with found.reading(self._path):
                return None if found.faults else named_question(spec, label, self._content)
            return None
        sources = [self._source(entry.file) if entry.file else None for entry in spec.entries]
        verbatim = self._verbatim_prompt(found) if spec.settings.verbatim else None
        question = build_question(spec, sources, label, self._path, found, verbatim, self._names())
        # What we exported was drawn, or was accepted once already.
        is_ours = found.doubts and is_untouched(self._path.parent)
        settle_doubts(get_args(Doubt) if is_ours else spec.settings.accept or (), self._path, found)
        return None if found.faults else question

    def _source(self, name: str) -> DataSource:
        path = self._locate(name)
        return DataSource(name, path, partial(read_file, path, self._suite))

    def _content(self, name: str) -> bytes:
        path = self._path.parent / name
        try:
            files.admit(path, self._suite, files.MAX_BYTES)
        except Unreadable as error:
            raise Unreadable(f"it lists {name}, but {error}") from None
        if path.samefile(self._path):
            raise Unreadable("it lists itself in files, which would give its answers away.")
        return path.read_bytes()

    def _names(self) -> Sequence[str]:
        """A fixed statement may speak of datasets A and D, whose files are A.csv and D.csv."""
        stems = [Path(entry.file or "").stem for entry in self._spec.entries]
        are_letters = stems == sorted(set(stems) & set(ascii_uppercase))
        return stems if self._spec.settings.statement and are_letters else ascii_uppercase

    def _verbatim_prompt(self, found: Findings) -> str | None:
        path, statement = self._path.with_name(PROMPT_FILE), self._spec.settings.statement
        with found.reading(path):
            prompt = files.read_text(path, self._suite, files.MAX_BYTES)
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
