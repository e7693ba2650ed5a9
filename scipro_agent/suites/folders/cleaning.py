"""From a table as it was saved, with its answer, to the clean form.

A built-in type gets energy down the rows, in eV, and momentum in Å⁻¹. A user's own quantity keeps
the user's axes and units.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.findings import Findings, Unreadable, quoted
from scipro_agent.datafiles.labels import (
    bracketed,
    is_binding_energy,
    role_of,
    standard_unit,
    standardise,
)
from scipro_agent.datafiles.table import Table
from scipro_agent.scoring.truth import Numbers
from scipro_agent.scoring.units import Measure
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.folders.asking import Ask, is_built_in, rescaled
from scipro_agent.suites.folders.ordering import put_in_order
from scipro_agent.suites.folders.plausibility import fits, fits_if_swapped
from scipro_agent.suites.statement import Solved

Array = NDArray[np.float64]

_NAME_THE_AXES = (
    "Name them as rows / columns in the table's corner, or in question.toml: "
    'axes = ["Energy (eV)", "Momentum (1/Å)"].'
)


def clean(ask: Ask, table: Table, answer: Numbers, found: Findings) -> Solved:
    kind = ask.kind
    # A Fermi-surface map has no energy axis, and its answer no unit.
    is_spectrum = is_built_in(kind) and bool(kind.unit)
    if is_built_in(kind) and table.columns is None and kind.form in ("per_row", "per_column"):
        raise Unreadable(f"it is a curve of two columns, but {kind.name} needs a table.")
    is_certain = role_of(table.row_label) == "energy" and bool(table.column_label)
    if is_spectrum:
        table = _energy_down_the_rows(table, found)
    table, answer = put_in_order(table, answer, kind.form, found)
    if is_spectrum and standard_unit(kind.unit):
        is_certain = is_certain and standardise(table.row_label, "energy") is not None
        table, answer = _in_standard_units(ask, table, answer, found)
        if not is_certain:
            _refuse_a_better_reading(kind, table, answer)
    else:
        answer = _times(answer, ask.answer_factor or 1)
    if kind.form == "set":
        answer = np.sort(answer).tolist()
    return _named(table, found, is_spectrum=is_spectrum), answer


def keep_as_stated(kind: QuestionType, table: Table, answer: Numbers, found: Findings) -> Solved:
    """Under a statement written elsewhere, whose answers cannot follow a change of the table."""
    axis = {"per_row": table.rows, "per_column": table.columns}.get(kind.form)
    if axis is not None and len(axis) != np.size(answer):
        found.warnings.append(
            f"its answer has {np.size(answer)} numbers for an axis of {len(axis)}"
        )
    if axis is not None and (np.diff(axis) < 0).any():
        found.warnings.append("it keeps its order, which the stated answers follow, and descends")
        return _named(table, found), answer
    rows = np.argsort(table.rows, kind="stable")
    columns = None if table.columns is None else np.argsort(table.columns, kind="stable")
    return _named(table.taken(rows, columns), found), answer


def _named(table: Table, found: Findings, *, is_spectrum: bool = False) -> Table:
    if table.row_label and table.column_label:
        return table
    if is_spectrum:
        defaults = "Energy (eV)", "Intensity" if table.columns is None else "Momentum or angle"
    else:
        defaults = ("x", "y") if table.columns is None else ("y", "x")
    rows, columns = table.row_label or defaults[0], table.column_label or defaults[1]
    found.warnings.append(
        f'it does not name both axes, so they are called "{rows}" and "{columns}". '
        'To name them, put axes = ["…", "…"] in question.toml'
    )
    return replace(table, row_label=rows, column_label=columns)


def will_swap(kind: QuestionType, table: Table) -> bool:
    """Whether the clean form's rows are this table's columns."""
    is_spectrum = is_built_in(kind) and bool(kind.unit) and table.columns is not None
    return is_spectrum and not _has_energy_in_the_rows(table)


def _has_energy_in_the_rows(table: Table) -> bool:
    rows = role_of(table.row_label)
    return rows == "energy" or (rows is None and role_of(table.column_label) != "energy")


def _energy_down_the_rows(table: Table, found: Findings) -> Table:
    rows, columns = role_of(table.row_label), role_of(table.column_label)
    if table.columns is not None and rows is None and columns is None:
        cause = f"nothing in it shows which axis is the energy. {_NAME_THE_AXES}"
        found.doubt("unnamed_axes", cause.rstrip("."))
    if _has_energy_in_the_rows(table):
        return table
    if table.columns is None or columns in ("angle", "momentum"):
        raise Unreadable(f"it has no energy axis, which its type needs. {_NAME_THE_AXES}")
    found.notes.append("swapped rows and columns, so that energy runs down the rows")
    return table.transposed()


def _in_standard_units(ask: Ask, table: Table, answer: Numbers, found: Findings) -> Solved:
    kind = ask.kind
    unit = standard_unit(kind.unit)
    assert unit is not None
    energy_power, momentum_power = unit.dimension
    unstated = ask.answer_factor is None
    label, rows, energy = _convert(table.row_label, table.rows, "energy", unstated, found)
    table, momentum = replace(table, row_label=label, rows=rows), 1.0
    if is_binding_energy(label) and rows.max() > -rows.min():
        found.warnings.append(
            "binding energy is kept as it stands, but the type's wording expects energy to rise "
            'towards the Fermi level. convert = "binding_energy" turns it'
        )
    if table.columns is not None:
        needed = unstated and momentum_power != 0
        label, columns, momentum = _convert(
            table.column_label, table.columns, "momentum", needed, found
        )
        table = replace(table, column_label=label, columns=columns)
    file_factor = energy**energy_power * momentum**momentum_power
    factor = ask.answer_factor or _factor_of_the_answer(ask, table, answer, file_factor)
    if factor != 1:
        found.notes.append(f"converted the answer to {kind.unit}")
    return table, _times(answer, factor)


def _convert(
    label: str, axis: Array, role: Measure, is_needed: bool, found: Findings
) -> tuple[str, Array, float]:
    if (standard := standardise(label, role)) is None:
        other_unit = bracketed(label) or role_of(label) == "angle"
        if other_unit and is_needed:
            raise Unreadable(
                f"its type is scored in eV and Å⁻¹, to which {quoted(label)} does not convert. "
                "Convert the axis, or state the answer's unit and gamma in question.toml."
            )
        return label, axis, 1.0
    new_label, factor = standard
    if factor != 1:
        found.notes.append(f'converted "{label}" to "{new_label}"')
    return new_label, np.array(_times(axis.tolist(), factor)), factor


def _factor_of_the_answer(ask: Ask, table: Table, answer: Numbers, file_factor: float) -> float:
    """An answer without a unit may be in the type's or in the file's. Only one must make sense."""
    if file_factor == 1 or not np.nan_to_num(answer).any():
        return 1.0
    fitting = [f for f in (1.0, file_factor) if fits(ask.kind, table, _times(answer, f))]
    if len(fitting) != 1 or (fitting != [1.0] and ask.has_own_gamma):
        raise Unreadable(
            "its axes are not in eV and Å⁻¹, so the answer could be in the file's units or in "
            f'{ask.kind.unit}. Say which in question.toml, as in unit = "{ask.kind.unit}".'
        )
    return fitting[0]


def _refuse_a_better_reading(kind: QuestionType, table: Table, answer: Numbers) -> None:
    """Where the labels leave room for doubt, the answer must not point to another reading."""
    if fits(kind, table, answer):
        return
    if fits(kind, replace(table, rows=table.rows / 1000), answer):
        raise Unreadable(f"the answer fits only if the energies are in meV. {_NAME_THE_AXES}")
    if fits_if_swapped(kind, table, answer):
        raise Unreadable(f"the answer fits only if the axes are swapped. {_NAME_THE_AXES}")


def _times(answer: Numbers, factor: float) -> Numbers:
    if isinstance(answer, list):
        return [rescaled(value, factor) for value in answer]
    return rescaled(answer, factor)


def shaped(kind: QuestionType, answer: Numbers) -> Numbers:
    """The answer in the kind's form: a number, or a list."""
    values: list[float] = np.ravel(answer).astype(float).tolist()
    if np.isnan(values).all() or (kind.form == "set" and np.isnan(values).any()):
        raise Unreadable("an answer is empty or nan, which could never be scored. Give a number.")
    wanted = 1 if kind.form == "number" else kind.count
    if wanted not in (None, len(values)):
        raise Unreadable(
            f"an answer has {len(values)} number{'s' * (len(values) != 1)}, where "
            f"{kind.name or 'its form'} takes {wanted}."
        )
    if kind.relative_gamma and not any(values):
        raise Unreadable(f"{kind.name} is scored relative to the answer, which is 0. Give gamma.")
    return values[0] if kind.form == "number" else values
