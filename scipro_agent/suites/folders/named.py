"""An exported frontier question: files that are passed on as they are, and quantities by name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scipro_agent.datafiles.findings import Unreadable, listed, quoted
from scipro_agent.scoring.truth import Quantity, TrueValue, Truth
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.folders.spec import NamedQuantity, Spec
from scipro_agent.suites.question import Label, Problem, Question


def named_question(spec: Spec, label: Label, content_of: Callable[[str], bytes]) -> Question:
    from scipro_agent.suites.frontier import ladders

    settings = spec.settings
    if (ladder := ladders().get(settings.type or "")) is None:
        raise Unreadable(f"[quantities] need a frontier type: {listed(ladders())}.")
    if list(spec.quantities) != list(ladder.quantities):
        raise Unreadable(f"the quantities of {ladder.name} are {listed(ladder.quantities)}.")
    if not (settings.statement and settings.files and settings.rung):
        raise Unreadable("a frontier question needs statement, files and rung.")
    if settings.rung > len(ladder.rungs):
        raise Unreadable(f"{ladder.name} has only {len(ladder.rungs)} rungs.")
    contents = {name: _text_file(name, content_of) for name in settings.files}
    asked, true = zip(*(_quantity(*named) for named in spec.quantities.items()), strict=True)
    problem = Problem(settings.id or label.id, ladder.name, settings.statement, contents, asked)
    truth, first = Truth(dict(zip(spec.quantities, true, strict=True))), problem.quantity
    label = replace(
        label, type=ladder.name, seed=settings.seed, rung=settings.rung, source=settings.source
    )
    gamma = truth.gamma
    kind = QuestionType(ladder.name, ladder.asks_for, first.unit, first.form, gamma, gamma)
    return Question(problem, truth, label, kind, has_fixed_statement=True)


def _text_file(name: str, content_of: Callable[[str], bytes]) -> bytes:
    # The name becomes that of a file in the solver's working directory.
    if not name.isprintable() or name[:1] in ("", ".") or {"/", "\\"} & set(name):
        raise Unreadable(f"files takes plain names of files beside it, not {quoted(name)}.")
    content = content_of(name)
    try:
        content.decode()
    except UnicodeDecodeError:
        raise Unreadable(f"it lists {name}, which is not UTF-8 text.") from None
    return content


def _quantity(name: str, keys: NamedQuantity) -> tuple[Quantity, TrueValue]:
    form, answer, fields = keys.form, keys.answer, keys.fields or ()
    if form is None or keys.unit is None or keys.gamma is None or not (answer or answer == 0):
        raise Unreadable(f"[quantities.{name}] needs its form, unit, gamma and answer.")
    shapes = {np.shape(item) for item in answer} if isinstance(answer, list) else None
    if shapes != {"number": None, "parts": {(len(fields),)}}.get(form, {()}):
        raise Unreadable(f'the answer of [quantities.{name}] does not have the form "{form}".')
    is_counted = form != "parts" if keys.counted is None else keys.counted
    length = len(np.atleast_1d(answer)) if is_counted else None
    true = TrueValue(answer, form, keys.gamma, keys.gamma, keys.period)
    return Quantity(name, form, keys.unit, length, fields), true
