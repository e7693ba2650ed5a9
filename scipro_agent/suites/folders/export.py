"""Writing questions as folders that `read_suite` reads back to the same prompts and scores."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from scipro_agent.datafiles.findings import blaming
from scipro_agent.errors import UsageError
from scipro_agent.scoring.truth import Value
from scipro_agent.suites.folders.asking import DESCRIPTIVE, built_in
from scipro_agent.suites.folders.folder import PROMPT_FILE
from scipro_agent.suites.folders.seal import SPEC_FILE, is_untouched, seal
from scipro_agent.suites.folders.suite import MAX_QUESTIONS
from scipro_agent.suites.prompts import text_prompt
from scipro_agent.suites.question import EXAMPLES_FILE, Label, Question
from scipro_agent.suites.selection import BUILT_IN_SUITES, Selection, is_secret

_Setting = str | int | float | tuple[str, ...]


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
            _write_folder(question, new / _folder_name(question, selection))
        old.mkdir()
        for folder in earlier:
            shutil.move(folder, old)
        for folder in list(new.glob("*")):
            shutil.move(folder, out)
    return count


def _earlier_export(out: Path) -> list[Path]:
    entries = sorted(out.glob("[!.]*"))
    if other := next((path for path in entries if not is_untouched(path)), None):
        raise UsageError(
            f"{out} holds {other.name}, which is not as an export left it. "
            "Give --out a new or empty folder."
        )
    return entries


def _folder_name(question: Question, selection: Selection) -> str:
    name, seed = question.label.id, question.label.seed
    if len(selection.seeds) < 2 or not selection.has_seeds:
        return name
    if seed is None or not is_secret(seed):
        return f"{name}_seed{seed}"
    # A digest of the data tells the seeds apart and gives none away.
    return f"{name}_{question.problem.key[:8]}"


def save_question(question: Question, folder: Path) -> None:
    """Write one question as `folder`, in place of nothing but an earlier export."""
    with blaming(folder):
        if folder.exists() and any(folder.iterdir()):
            if not is_untouched(folder):
                raise UsageError(f"{folder} holds other files. Give a new or empty folder.")
            for path in list(folder.iterdir()):
                path.unlink()
        _write_folder(question, folder)


def _write_folder(question: Question, folder: Path) -> None:
    problem = question.problem
    contents = problem.files()
    if not problem.is_named:
        del contents[EXAMPLES_FILE]
    contents[PROMPT_FILE] = text_prompt(problem).text.encode()
    contents[SPEC_FILE] = _spec(question, folder.resolve().name).encode()
    contents[SPEC_FILE] = seal(contents) + contents[SPEC_FILE]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)


def _spec(question: Question, folder_name: str) -> str:
    problem, label = question.problem, question.label
    settings = _named_settings(question) if problem.is_named else _settings(question)
    # The id is part of the problem's key, by which a store finds its attempts.
    settings["id"] = problem.id if problem.id != folder_name else None
    settings["seed"] = None if is_secret(label.seed) else label.seed
    settings["source"] = _source(label)
    lines = _lines(settings)
    for asked in problem.quantities if problem.is_named else ():
        true = question.truth.values[asked.name]
        keys: dict[str, _Setting | Value | None] = {
            "form": asked.form,
            "unit": asked.unit,
            "gamma": true.gamma,
            "fields": asked.fields or None,
            "period": true.period,
            "counted": asked.length is not None,
            "answer": true.value,
        }
        lines += ["", f"[quantities.{_toml(asked.name)}]", *_lines(keys)]
    for name in () if problem.is_named else problem.datasets:
        is_example = name in problem.examples
        answer = problem.examples[name] if is_example else question.truth.first.value
        lines += ["", "[[examples]]" if is_example else "[test]"]
        lines += _lines({"file": f"{name}.csv", "answer": answer})
    return "\n".join(lines) + "\n"


def _lines(keys: Mapping[str, _Setting | Value | None]) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in keys.items() if value is not None]


def _source(label: Label) -> str | None:
    if label.source or label.seed is None or label.suite not in BUILT_IN_SUITES:
        return label.source
    seed = "a secret seed" if is_secret(label.seed) else f"seed {label.seed}"
    resolution = f", resolution {label.resolution}" if label.resolution else ""
    return f"the {label.suite} suite, {seed}{resolution}"


def _named_settings(question: Question) -> dict[str, _Setting | None]:
    return {
        "type": question.problem.type,
        "rung": question.label.rung,
        "files": tuple(question.problem.contents),
        "statement": question.problem.statement,
    }


def _settings(question: Question) -> dict[str, _Setting | None]:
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
    if base is None or label.suite not in BUILT_IN_SUITES:
        own.append("unit")
    widths = "gamma", "authors_gamma", "relative_gamma", "unit"
    if any(getattr(kind, key) != getattr(base, key, None) for key in widths):
        own += ["gamma"] + ["authors_gamma"] * (kind.authors_gamma != kind.gamma)
    return {
        "type": kind.name or None,
        **{key: getattr(kind, key) for key in own},
        "noise": label.noise,
        "uncertainty": label.uncertainty,
        "statement": problem.statement if question.has_fixed_statement else None,
        "verbatim": problem.verbatim_prompt is not None or None,
    }


def _toml(value: _Setting | Value) -> str:
    if isinstance(value, str | int | tuple):
        # JSON's escapes are TOML's too, save that TOML also forbids a raw DEL.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return str(np.asarray(value, dtype=float).tolist())
