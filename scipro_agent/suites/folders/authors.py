"""The tree that the paper's authors generate: Prompts_small/B1/B1_vF_r100_n20_Q.txt, and so on."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from scipro_agent.scoring.lorentzian import Answer
from scipro_agent.suites.folders import files
from scipro_agent.suites.folders.asking import built_in
from scipro_agent.suites.folders.cleaning import named, shaped
from scipro_agent.suites.folders.files import Unreadable, quoted
from scipro_agent.suites.folders.findings import Findings
from scipro_agent.suites.folders.ordering import ascending_under_a_statement
from scipro_agent.suites.folders.plausibility import outside_its_axis
from scipro_agent.suites.folders.tables import describe, parse_table, refuse_too_many_cells
from scipro_agent.suites.kind import Kind
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import pose
from scipro_agent.suites.table import Table

PROMPT_NAME = re.compile(
    r"(?P<id>(?P<type>.+?)_r(?P<columns>\d+)_n(?P<noise>\d+(?:\.\d+)?))_Q\.txt"
)

_HEAD = re.compile(r"(?<![^\r\n])[ \t]*Dataset ([A-Z])(?=[ \t:]*[\r\n])[ \t:]*")
_NUMBER = r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_STATED_ANSWER = re.compile(rf"\[[^\[\]]*\d[^\[\]]*\]|(?<![\w.^]){_NUMBER}")


class AuthorsPrompt:
    """One _Q file, with the _S file beside it that holds its answer."""

    def __init__(self, path: Path, name: re.Match[str], suite: Path) -> None:
        self.id = name["id"]
        self.resolution: str | None = str(int(name["columns"]))
        self._path, self._suite, self._their_type = path, suite, name["type"]
        self._noise = float(name["noise"]) / 100
        # They write D1_L0.5 as D1_L05.
        self._kind = built_in(re.sub(r"_L0(?=\d)", "_L0.", name["type"]))

    def is_selected(self, selection: Selection) -> bool:
        types = self._their_type, self._kind.name if self._kind else ""
        ids = self.id, f"{types[1]}_n{round(self._noise * 100):02d}"
        return (
            any(map(selection.names, ids, types))
            and selection.has_noise(self._noise)
            and selection.resolution in (None, self.resolution)
        )

    def data_files(self) -> list[Path]:
        return []

    def read(self, suite_label: str, found: Findings) -> Question | None:
        truth = self._truth(found)
        with found.reading(self._path):
            if self._kind is None:
                raise Unreadable(f"{quoted(self._their_type)} is none of the benchmark's types.")
            files.admit(self._path, self._suite, files.MAX_TABLE_BYTES)
            refuse_too_many_cells(self._path)
            prompt = files.decode(self._path.read_bytes())
            statement, tables = _parse_prompt(prompt)
            answers = [_stated_answer(statement, name) for name in list(tables)[:-1]]
            if truth is None:
                return None
            kind = _as_they_ask(self._kind, truth)
            solved = [
                (named(ascending_under_a_statement(table, kind.form), found), shaped(kind, answer))
                for table, answer in zip(tables.values(), [*answers, truth], strict=True)
            ]
            for name, (table, answer) in zip(tables, solved, strict=True):
                found.notes.append(f"Dataset {name}: {describe(table)}")
                if warning := _mismatch(kind, table, answer):
                    found.warnings.append(f"Dataset {name}: {warning}")
            label = Label(
                suite_label,
                self.id,
                kind.name,
                self._noise,
                resolution=self.resolution,
                tier=kind.tier,
                tags=kind.tags,
            )
            *examples, test = solved
            return pose(kind, label, examples, test, statement=statement, verbatim_prompt=prompt)
        return None

    def _truth(self, found: Findings) -> list[float] | None:
        # The five couplings of D1 share one answer. B1_vF must never fall back on that of B1.
        shared = re.sub(r"_L[\d.]+$", "", self._their_type)
        stems = self.id, f"{self._their_type}_r{self.resolution}", self._their_type, shared
        paths = [self._path.with_name(f"{stem}_S.txt") for stem in stems]
        path = next((path for path in paths if path.exists()), paths[-1])
        with found.reading(path):
            return _numbers(files.read_text(path, self._suite, files.MAX_TEXT_BYTES))
        return None


def _parse_prompt(prompt: str) -> tuple[str, dict[str, Table]]:
    # Looking for the word first is many times faster than trying the pattern at every character.
    starts = [
        max(prompt.rfind(end, 0, m.start()) for end in "\r\n") + 1
        for m in re.finditer("Dataset ", prompt)
    ]
    heads = [head for start in dict.fromkeys(starts) if (head := _HEAD.match(prompt, start))]
    names = "".join(head[1] for head in heads)
    if not names or not ascii_uppercase.startswith(names):
        raise Unreadable("its tables must be headed Dataset A, Dataset B and so on, a line each.")
    if not (statement := prompt[: heads[0].start()].strip()):
        raise Unreadable("it has no statement before its first table.")
    tables = {}
    for head, (_, end) in zip(
        heads, pairwise([*(h.start() for h in heads), len(prompt)]), strict=True
    ):
        try:
            tables[head[1]] = parse_table(prompt[head.end() : end], Findings(), rounded_axes=True)
        except Unreadable as error:
            line = len(files.split_lines(prompt[: head.end()])) + (error.line or 1) - 1
            raise Unreadable(f"in Dataset {head[1]}, {error}", line) from None
    return statement, tables


def _stated_answer(statement: str, name: str) -> list[float]:
    """The first number or list after the last mention of the example's quoted name."""
    *before, after = re.split(rf"[\"'“‘]Dataset {name}[\"'”’]", statement)
    if not before or not (match := _STATED_ANSWER.search(after)):
        raise Unreadable(f'the statement gives no answer after "Dataset {name}".', 1)
    return _numbers(match[0])


def _numbers(text: str) -> list[float]:
    """One number, or an array as NumPy or Python prints it."""
    words = re.sub(r"(?:np\.|numpy\.)?(?:float\d*|array)\(|[\[\](),]", " ", text).split()
    for word in words:
        is_number = re.fullmatch(_NUMBER, word) and np.isfinite(float(word.replace("−", "-")))
        if not is_number and word.lower() != "nan":
            raise Unreadable(f"{quoted(word)} in an answer is not a number.")
    if not words:
        raise Unreadable("it holds no answer.")
    return [float(word.replace("−", "-")) for word in words]


def _as_they_ask(kind: Kind, truth: list[float]) -> Kind:
    """Their files, not our catalogue, say how many numbers an answer has."""
    if kind.form == "number" and len(truth) > 1:
        raise Unreadable(f"its answer file holds {len(truth)} numbers, where {kind.name} takes 1.")
    return replace(kind, count=None)


def _mismatch(kind: Kind, table: Table, answer: Answer) -> str | None:
    axis = {"per_row": table.rows, "per_column": table.columns}.get(kind.form)
    if axis is not None and len(axis) != np.size(answer):
        return f"its answer has {np.size(answer)} numbers for an axis of {len(axis)}"
    return outside_its_axis(kind, table, answer)
