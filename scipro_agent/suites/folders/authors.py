"""The tree that the paper's authors generate: Prompts_small/B1/B1_vF_r100_n20_Q.txt, and so on."""

import re
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from scipro_agent.datafiles import files
from scipro_agent.datafiles.findings import Findings, Unreadable, quoted
from scipro_agent.datafiles.reader import read_delimited
from scipro_agent.datafiles.table import Table
from scipro_agent.scoring.truth import Numbers
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.folders.asking import built_in, label_of
from scipro_agent.suites.folders.cleaning import keep_as_stated, shaped
from scipro_agent.suites.folders.plausibility import giveaways, outside_its_axis
from scipro_agent.suites.folders.spec import MAX_BYTES
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection, question_id
from scipro_agent.suites.statement import Solved, pose

PROMPT_NAME = re.compile(
    r"(?P<id>(?P<type>.+?)_r(?P<columns>\d+)_n(?P<noise>\d+(?:\.\d+)?))_Q\.txt"
)

# A head ends its line, or stands just before the corner of its table.
_HEAD = re.compile(
    r"""Dataset (?<=[\s#"]Dataset )([A-Z])"?[ \t:]*(?=[\r\n]|Energy \(|Momentum \()"""
)
_MENTION = re.compile(r"""["'“‘]Dataset ([A-Z])[.,]?["'”’]""")
_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBER = rf"[-+−]?{_DIGITS}"
_LIST = r"\[(?=[^\[\]]*\d)[^\[\]]*\]"
_LONE_NUMBER = rf"(?:[-+−]|(?<![\w.^])){_DIGITS}"


class AuthorsPrompt:
    """One _Q file, with the _S file beside it that holds its answer."""

    def __init__(self, path: Path, name: re.Match[str], suite: Path) -> None:
        self.id = name["id"]
        self.resolution: str | None = str(int(name["columns"]))
        self.seed: int | None = None
        self._path, self._suite, self._their_type = path, suite, name["type"]
        self._noise = float(name["noise"]) / 100
        # They write D1_L0.5 as D1_L05.
        self._kind = built_in(re.sub(r"_L0(?=\d)", "_L0.", name["type"]))

    def is_selected(self, selection: Selection) -> bool:
        types = self._their_type, self._kind.name if self._kind else ""
        ids = self.id, question_id(types[1], self._noise)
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
            prompt = files.read_text(self._path, self._suite, files.MAX_BYTES)
            statement, tables = _parse_prompt(prompt)
            is_array = len(truth or ()) > 1
            answers = [_stated_answer(statement, name, is_array) for name in list(tables)[:-1]]
            if truth is not None:
                kind = _as_they_ask(self._kind, [*answers, truth])
                *examples, test = (
                    _solved(kind, name, tables[name], answer, found)
                    for name, answer in zip(tables, [*answers, truth], strict=True)
                )
                label = label_of(kind, suite_label, self.id, self._noise)
                label = replace(label, resolution=self.resolution)
                question = pose(
                    kind,
                    label,
                    examples,
                    test,
                    statement=statement,
                    verbatim_prompt=prompt,
                    names=tables,
                )
                found.warnings += giveaways(question)
                return question
        return None

    def _truth(self, found: Findings) -> list[float] | None:
        # The five couplings of D1 share one answer. B1_vF must never fall back on that of B1.
        shared = re.sub(r"_L[\d.]+$", "", self._their_type)
        stems = self.id, f"{self._their_type}_r{self.resolution}", self._their_type, shared
        paths = [self._path.with_name(f"{stem}_S.txt") for stem in stems]
        path = next((path for path in paths if path.exists()), paths[-1])
        with found.reading(path):
            return _numbers(files.read_text(path, self._suite, MAX_BYTES))
        return None


def _parse_prompt(prompt: str) -> tuple[str, dict[str, Table]]:
    heads = [head for head in _HEAD.finditer(prompt) if _is_followed_by_a_table(head)]
    names = [head[1] for head in heads]
    if not names or names != sorted(set(names)):
        raise Unreadable("its tables must be headed Dataset A, Dataset B and so on, a line each.")
    if not (statement := prompt[: heads[0].start()].rstrip('#" \t').strip()):
        raise Unreadable("it has no statement before its first table.")
    tables = {}
    for head, (_, end) in zip(
        heads, pairwise([*(h.start() for h in heads), len(prompt)]), strict=True
    ):
        try:
            block = re.sub(r": +(?=-?\d)", ":\t", prompt[head.end() : end], count=1)
            tables[head[1]] = read_delimited(
                block, files.ReadOptions(rounded_axes=True), Findings()
            )
        except Unreadable as error:
            line = len(files.split_lines(prompt[: head.end()])) + (error.line or 1) - 1
            raise Unreadable(f"in Dataset {head[1]}, {error}", line) from None
    return statement, tables


def _is_followed_by_a_table(head: re.Match[str]) -> bool:
    """The statement, too, may end in the name of a dataset."""
    after = head.string[head.end() : head.end() + 200]
    return bool(re.match(r"\s*(Energy|Momentum|(?!Dataset)\S[^\r\n]*\t)", after))


def _stated_answer(statement: str, name: str, is_array: bool) -> list[float]:
    """The first number or list after a mention of the example's quoted name, the last that has one.

    The search ends at the next name, so that no example takes another's answer.
    """
    _, *parts = _MENTION.split(statement)
    passages = [
        text for letter, text in zip(parts[::2], parts[1::2], strict=True) if letter == name
    ]
    # In "the 2 bands of Sr2RuO4 have [0.1,0.3]", neither 2 nor 4 is the answer.
    patterns = [_LIST] * is_array + [f"{_LIST}|{_LONE_NUMBER}", _NUMBER]
    for passage, pattern in product(reversed(passages), patterns):
        if match := re.search(pattern, passage):
            return _numbers(match[0])
    raise Unreadable(f'the statement gives no answer after "Dataset {name}".', 1)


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


def _as_they_ask(kind: QuestionType, answers: list[list[float]]) -> QuestionType:
    """Their files, not our catalogue, say how many numbers an answer has."""
    if all(len(answer) == 1 for answer in answers):
        return replace(kind, count=None, form="number")
    return replace(kind, count=None, form="set" if kind.form == "number" else kind.form)


def _solved(
    kind: QuestionType, name: str, table: Table, answer: Numbers, found: Findings
) -> Solved:
    remarks = Findings()
    table, answer = keep_as_stated(kind, table, shaped(kind, answer), remarks)
    remarks.notes.append(table.describe())
    remarks.warnings += outside_its_axis(kind, table, answer)
    found.add_remarks(f"Dataset {name}", remarks)
    return table, answer
