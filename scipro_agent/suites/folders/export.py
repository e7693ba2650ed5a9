"""Writing questions as folders that `read_suite` reads back to the same prompts and scores."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from scipro_agent.errors import UsageError
from scipro_agent.scoring.truth import Numbers
from scipro_agent.suites.folders.asking import DESCRIPTIVE, built_in
from scipro_agent.suites.folders.files import MAX_QUESTIONS, blaming
from scipro_agent.suites.folders.folder import PROMPT_FILE
from scipro_agent.suites.prompts import text_prompt
from scipro_agent.suites.question import Question
from scipro_agent.suites.selection import Selection

_Setting = str | int | float | tuple[str, ...]

_SPEC = "question.toml"
_SEAL = "# Exported by scipro-agent. A later export replaces this folder only if unchanged: {}\n"


def export_suite(selection: Selection, questions: Iterable[Question], out: Path) -> int:
    """Write the selection's `questions` in place of any earlier export, and count them.

    Nothing in `out` changes until all are written, and nothing that a person put there is touched.
    """
    out = out.expanduser()
    if Path(selection.suite_label or "paper").is_relative_to(out.resolve()):
        raise UsageError(f"{out} holds the suite that is being exported. Give --out a new folder.")
    with blaming(out):
        out.mkdir(parents=True, exist_ok=True)
        earlier = _earlier_export(out)
        staging = tempfile.TemporaryDirectory(prefix=".export-", dir=out)
    with staging as place:
        new, old = Path(place, "new"), Path(place, "old")
        count = 0
        for count, question in enumerate(questions, start=1):
            if count > MAX_QUESTIONS:
                raise UsageError(
                    f"A folder holds at most {MAX_QUESTIONS:,} questions. Select fewer."
                )
            seed = f"_seed{question.label.seed}" if len(selection.seeds) > 1 else ""
            _write_folder(question, new / f"{question.label.id}{seed}")
        old.mkdir()
        for folder in earlier:
            shutil.move(folder, old)
        for folder in list(new.glob("*")):
            shutil.move(folder, out)
    return count


def _earlier_export(out: Path) -> list[Path]:
    entries = sorted(out.glob("[!.]*"))
    if other := next((path for path in entries if not _is_untouched(path)), None):
        raise UsageError(
            f"{out} holds {other.name}, which is not as an export left it. "
            "Give --out a new or empty folder."
        )
    return entries


def _is_untouched(folder: Path) -> bool:
    if folder.is_symlink() or not (folder / _SPEC).is_file():
        return False
    seal, _, spec = (folder / _SPEC).read_bytes().partition(b"\n")
    paths = [path for path in folder.iterdir() if path.name != ".DS_Store"]
    if not seal.startswith(_SEAL[:20].encode()) or not all(path.is_file() for path in paths):
        return False
    contents = {path.name: path.read_bytes() for path in paths} | {_SPEC: spec}
    return seal + b"\n" == _seal(contents)


def _seal(contents: Mapping[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name, content in sorted(contents.items()):
        digest.update(ascii((name, len(content))).encode() + content)
    return _SEAL.format(digest.hexdigest()[:12]).encode()


def _write_folder(question: Question, folder: Path) -> None:
    texts = {f"{name}.csv": text for name, text in question.problem.datasets.items()}
    texts |= {PROMPT_FILE: text_prompt(question.problem).text, _SPEC: _spec(question)}
    contents = {name: text.encode() for name, text in texts.items()}
    contents[_SPEC] = _seal(contents) + contents[_SPEC]
    folder.mkdir(parents=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)


def _spec(question: Question) -> str:
    lines = [f"{key} = {_toml(value)}" for key, value in _settings(question).items()]
    for name in question.problem.datasets:
        is_example = name in question.problem.examples
        answer = question.problem.examples[name] if is_example else question.truth.answer
        lines += ["", "[[examples]]" if is_example else "[test]"]
        lines += [f'file = "{name}.csv"', f"answer = {_toml(answer)}"]
    return "\n".join(lines) + "\n"


def _settings(question: Question) -> dict[str, _Setting]:
    """The type, and whatever the question does not take from it."""
    kind, label, problem = question.kind, question.label, question.problem
    assert kind is not None
    base = built_in(kind.name)
    own = [
        key
        for key in (*DESCRIPTIVE, "unit", "form")
        if (getattr(kind, key) or None) != (getattr(base, key, None) or None)
    ]
    # A stated unit is also what vouches for an answer on axes that we cannot convert.
    if base is None or label.seed is None:
        own.append("unit")
    widths = "gamma", "authors_gamma", "relative_gamma", "unit"
    if any(getattr(kind, key) != getattr(base, key, None) for key in widths):
        own += ["gamma"] + ["authors_gamma"] * (kind.authors_gamma != kind.gamma)
    source = label.source
    if label.seed is not None:
        source = f"the {label.suite} suite, seed {label.seed}, resolution {label.resolution}"
    settings = {
        "type": kind.name or None,
        **{key: getattr(kind, key) for key in own},
        "noise": label.noise,
        "source": source,
        "uncertainty": label.uncertainty,
        "statement": problem.statement if question.has_fixed_statement else None,
        "verbatim": problem.verbatim_prompt is not None or None,
    }
    return {key: value for key, value in settings.items() if value is not None}


def _toml(value: _Setting | Numbers) -> str:
    if isinstance(value, str | int | tuple):
        # JSON's escapes are TOML's too, save that TOML also forbids a raw DEL.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return str(np.asarray(value, dtype=float).tolist())
