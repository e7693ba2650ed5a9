"""Whether an answer could belong to its table."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scipro_agent.datafiles.labels import TURNED_BINDING_ENERGY, bracketed, standard_unit
from scipro_agent.datafiles.table import Table
from scipro_agent.scoring.truth import Numbers
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.folders.asking import is_built_in
from scipro_agent.suites.question import Question

_A_DISTANCE = re.compile(r"width|[fh]whm|gap|split|spacing|separation|period|difference", re.I)
_GIVEAWAY_SCORE = 0.5


class Scope(NamedTuple):
    """The answers that a table could show: places on an axis, or sizes whatever their sign."""

    label: str
    low: float
    high: float
    is_size: bool = False

    def holds(self, answer: Numbers) -> np.ndarray:
        values = np.ravel(answer)[~np.isnan(np.ravel(answer))]
        values = np.abs(values) if self.is_size else values
        holds: np.ndarray = (values >= self.low) & (values <= self.high)
        return holds


def scope_of(kind: QuestionType, table: Table) -> Scope | None:
    axes = [Scope(table.row_label, float(table.rows.min()), float(table.rows.max()))]
    if table.columns is not None:
        axes.append(
            Scope(table.column_label, float(table.columns.min()), float(table.columns.max()))
        )
    axes = [_as_answered(axis) for axis in axes]
    if not is_built_in(kind):
        return _own_scope(kind, axes)
    unit = standard_unit(kind.unit)
    if unit is None or (table.columns is None and unit.dimension != (1, 0)):
        return None
    energy = axes[0]
    axis = energy if unit.dimension == (1, 0) else axes[1]
    span = axis.high - axis.low
    if span == 0:  # an axis that was rounded to one value
        return None
    if kind.drawn_as == "slope":
        diagonal = (energy.high - energy.low) / span
        return Scope("", diagonal / 10, diagonal * 100, is_size=True)
    if kind.drawn_as in ("gap", "width"):
        return Scope(axis.label, span / 1000, span, is_size=True)
    return axis


def _as_answered(axis: Scope) -> Scope:
    if axis.label != TURNED_BINDING_ENERGY:
        return axis
    return Scope("Binding energy (eV)", 0.0 - axis.high, 0.0 - axis.low)


def _own_scope(kind: QuestionType, axes: list[Scope]) -> Scope | None:
    """The one axis that has the answer's unit."""
    in_unit = [axis for axis in axes if _same_unit(bracketed(axis.label), kind.unit)]
    return in_unit[0] if len(in_unit) == 1 and not _A_DISTANCE.search(kind.quantity) else None


def _same_unit(first: str | None, second: str) -> bool:
    def meaning(unit: str) -> object:
        return standard_unit(unit) or re.sub(r"^(\w+?)\^?[-−⁻][1¹]$", r"1/\1", unit)

    return first is not None and meaning(first) == meaning(second)


def fits(kind: QuestionType, table: Table, answer: Numbers) -> bool:
    """Whether most of the answer lies where the table could show it."""
    scope = scope_of(kind, table)
    return scope is not None and bool(scope.holds(answer).mean() > 0.5)


def fits_if_swapped(kind: QuestionType, table: Table, answer: Numbers) -> bool:
    """As after a table was transposed and its corner left as it was."""
    if table.columns is None:
        return False
    return fits(kind, replace(table, rows=table.columns, columns=table.rows), answer)


def outside_its_axis(kind: QuestionType, table: Table, answer: Numbers) -> list[str]:
    """The cause for doubt, if any of the answer lies elsewhere."""
    if (scope := scope_of(kind, table)) is None or (inside := scope.holds(answer)).all():
        return []
    what = (
        "the answer lies" if len(inside) == 1 else f"{(~inside).sum()} of the answer's numbers lie"
    )
    where = "the sizes that its axes can show" if scope.is_size else f'the axis "{scope.label}"'
    warning = f"{what} outside {where}, from {scope.low:g} to {scope.high:g}"
    if not inside.any() and fits_if_swapped(kind, table, answer):
        warning += "; it would fit if the corner named the axes the other way round"
    return [warning]


def giveaways(question: Question) -> list[str]:
    """A remark on each example whose answer is worth copying."""
    scores = {name: question.truth.score(a) for name, a in question.problem.examples.items()}
    return [
        f"copying the answer of example {name} would score {score:.2f}"
        for name, score in scores.items()
        if score >= _GIVEAWAY_SCORE
    ]
