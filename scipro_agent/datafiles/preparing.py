"""From raw to askable: cropping, binning, and the two conversions of photoemission."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scipro_agent.datafiles.findings import Findings, Unreadable
from scipro_agent.datafiles.labels import (
    TURNED_BINDING_ENERGY,
    bracketed,
    is_binding_energy,
    role_of,
    standardise,
    units_in,
)
from scipro_agent.datafiles.scan import Array, significant
from scipro_agent.datafiles.table import Indices, Table
from scipro_agent.scoring.units import Measure, conversion_factor

MOMENTUM_AT_1_EV = 0.512316722
"""√(2mE)/ħ of a free electron, in Å⁻¹."""

_NAME_THE_AXES = 'Name the axes in question.toml, as in axes = ["{}", "{}"].'


def axis_of(table: Table, dimension: int) -> tuple[str, Array]:
    if dimension == 0:
        return table.row_label, table.rows
    assert table.columns is not None
    return table.column_label, table.columns


def labels_of(table: Table) -> list[str]:
    return [table.row_label] + [table.column_label] * (table.columns is not None)


def within(table: Table, dimension: int, ends: tuple[float, float]) -> Indices:
    """The places of an axis from one end to the other, both included, as groups of one."""
    (label, axis), (low, high) = axis_of(table, dimension), sorted(ends)
    slack = 1e-9 * np.ptp(axis)
    places = np.flatnonzero((axis >= low - slack) & (axis <= high + slack))
    if len(places) < 2:
        raise Unreadable(
            f'crop from {low:g} to {high:g} leaves fewer than two values of "{label}", which runs '
            f"from {axis.min():g} to {axis.max():g}."
        )
    return places[:, None]


def bins(table: Table, dimension: int, size: int) -> Indices:
    """Groups of neighbours, in the axis's own direction. Those left over at its top are in none."""
    label, axis = axis_of(table, dimension)
    if (count := len(axis) // size) < 2:
        raise Unreadable(
            f'bin = {size} leaves fewer than two of the {len(axis)} values of "{label}".'
        )
    groups = np.argsort(axis, kind="stable")[: count * size].reshape(count, size)
    return groups[::-1] if axis[0] > axis[-1] else groups


def regrouped(table: Table, dimension: int, groups: Indices) -> Table:
    """With one row, or one column, for each group: its mean."""
    if dimension == 1:
        return regrouped(table.transposed(), 0, groups).transposed()
    rows, values = group_means(table.rows, groups), group_means(table.values, groups)
    if groups.shape[1] > 1:
        rows, values = _rounded(rows, 8), _rounded(values, 6)
    return replace(table, rows=rows, values=values)


def group_means(values: NDArray[Any], groups: Indices) -> Array:
    """Along the first axis, and without the missing values."""
    members = values[groups]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(members, axis=1) / (~np.isnan(members)).sum(axis=1))


def _rounded(values: Array, digits: int) -> Array:
    """Without the endless digits of a mean, which would only lengthen a prompt."""
    known = values[np.isfinite(values)]
    if not known.size or not 0 < (spread := np.ptp(known)) < math.inf:
        return values
    # A large offset takes digits of its own.
    return significant(values, digits + max(0, int(np.log10(np.abs(known).max() / spread))))


def binding_energy_turned(table: Table, found: Findings) -> Table:
    """With E − E_F, in eV, in place of its binding energy."""
    dimension = _dimension_of(table, "energy", "binding_energy")
    if dimension == 1:
        return binding_energy_turned(table.transposed(), found).transposed()
    if not is_binding_energy(table.row_label):
        remedy = _NAME_THE_AXES.format("Binding energy (eV)", "…")
        raise Unreadable(f'"{table.row_label}" is not named as a binding energy. {remedy}')
    if _counts_upwards(table):
        raise Unreadable(
            f'"{table.row_label}" is negative where the states are occupied, so it is E − E_F '
            'already. Remove "binding_energy" from convert.'
        )
    if (factor := _electronvolts(table.row_label)) != 1:
        found.notes.append("converted the energies to eV")
    found.notes.append(f'turned "{table.row_label}" into E − E_F')
    rows = significant(-factor * table.rows, 14) + 0.0
    return replace(table, row_label=TURNED_BINDING_ENERGY, rows=rows)


def _counts_upwards(table: Table) -> bool:
    """Whether a "binding energy" is E − E_F, as SES and ERLabPy write it."""
    known = ~np.isnan(values := table.values.reshape(len(table.rows), -1))
    below, above = (values[known & side[:, None]] for side in (table.rows < 0, table.rows > 0))
    return bool(below.size and (not above.size or below.mean() > above.mean()))


def in_momentum(
    table: Table, at_fermi_level: float | None, normal_emission: float, found: Findings
) -> Table:
    """With k = √(2mE)/ħ · sin(angle − normal emission) in place of its angle.

    `at_fermi_level` is the kinetic energy there, in eV, or for a curve that of all its points.
    Each energy has its own momenta, so a table is interpolated onto one even grid that spans all.
    """
    dimension = _dimension_of(table, "angle", "angle")
    if dimension == 0 and table.columns is not None:
        return in_momentum(table.transposed(), at_fermi_level, normal_emission, found).transposed()
    label, angles = axis_of(table, dimension)
    radians = np.radians((angles - normal_emission) * _degrees(label, angles))
    if np.abs(radians).max() >= math.pi / 2:
        raise Unreadable(f'"{label}" reaches 90° from normal emission, which no electron does.')
    found.notes.append(f'converted "{label}" to momentum')
    if table.columns is None:
        momenta = MOMENTUM_AT_1_EV * math.sqrt(_given(at_fermi_level)) * np.sin(radians)
        return replace(table, row_label="Momentum (1/Å)", rows=_rounded(momenta, 6))
    totals = MOMENTUM_AT_1_EV * np.sqrt(_kinetic_energies(table, at_fermi_level, found))
    order = np.argsort(radians)
    ends = np.outer(totals, np.sin(radians[order[[0, -1]]]))
    grid = np.linspace(ends.min(), ends.max(), len(angles))
    values = np.empty(table.values.shape)
    with np.errstate(invalid="ignore"):
        for n, (total, row) in enumerate(zip(totals, table.values, strict=True)):
            wanted = np.arcsin(grid / total * (1 - 1e-12))
            values[n] = np.interp(wanted, radians[order], row[order], np.nan, np.nan)
    grid = grid.round(5 - int(np.floor(np.log10(np.ptp(grid))))) + 0.0
    return Table(table.row_label, "Momentum (1/Å)", table.rows, grid, _rounded(values, 6))


def _kinetic_energies(table: Table, at_fermi_level: float | None, found: Findings) -> Array:
    label = table.row_label
    _dimension_of(table, "energy", "angle")
    energies = table.rows * _electronvolts(label)
    is_named_kinetic = re.search(r"(?i)kin|\bk\.?e\b|\be_?k\b", label)
    if is_binding_energy(label) and not _counts_upwards(table):
        energies = _given(at_fermi_level) - energies
    elif energies.min() <= 0 and not is_named_kinetic:
        energies = _given(at_fermi_level) + energies
    elif not is_named_kinetic:
        # Far below the Fermi level's kinetic energy, a binding energy is the likelier meaning.
        if energies.max() < (at_fermi_level / 2 if at_fermi_level else 3):
            remedy = _NAME_THE_AXES.format("Kinetic energy (eV)", "Angle (deg)")
            raise Unreadable(f'"{label}" could be a kinetic or a binding energy. {remedy}')
        found.notes.append(f'took "{label}" for the kinetic energy')
    if energies.min() <= 0:
        raise Unreadable(f"its kinetic energy comes out as low as {energies.min():g} eV.")
    return energies


def _given(kinetic_energy: float | None) -> float:
    if kinetic_energy is None:
        raise Unreadable(
            "it has no axis of kinetic energy, so converting its angle needs photon_energy and "
            "work_function, or kinetic_energy, in question.toml."
        )
    return kinetic_energy


def _dimension_of(table: Table, measure: Measure, conversion: str) -> int:
    roles = list(map(role_of, labels_of(table)))
    if roles.count(measure) != 1:
        remedy = _NAME_THE_AXES.format("Kinetic energy (eV)", "Angle (deg)")
        raise Unreadable(f'convert = "{conversion}" needs one axis of {measure}. {remedy}')
    return roles.index(measure)


def _electronvolts(label: str) -> float:
    if (standard := standardise(label, "energy")) is None and bracketed(label):
        raise Unreadable(f'"{label}" does not convert to eV.')
    return standard[1] if standard else 1.0


def _degrees(label: str, angles: Array) -> float:
    if unit := next(units_in(label, "angle"), None):
        return conversion_factor(unit[0], "deg") or 1.0
    # PyARPES keeps its angles in radians, and ERLabPy its alpha and beta in degrees.
    if bracketed(label) or (np.abs(angles).max() < math.pi / 2 and label not in ("alpha", "beta")):
        remedy = _NAME_THE_AXES.format("…", f"{label.partition(' (')[0]} (rad)")
        raise Unreadable(f'"{label}" could be in degrees or in radians. {remedy}')
    return 1.0
