"""From the keys of question.toml and the data that they name to a question.

Folders and `make_question` both come this way: read, crop and bin, convert, clean, pose.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple, TypeVar

import numpy as np

from scipro_agent.datafiles import preparing
from scipro_agent.datafiles.files import ReadOptions
from scipro_agent.datafiles.findings import Findings, Unreadable
from scipro_agent.datafiles.labels import TURNED_BINDING_ENERGY
from scipro_agent.datafiles.scan import find_axis
from scipro_agent.datafiles.table import Indices, Table
from scipro_agent.scoring.truth import Numbers
from scipro_agent.suites.folders.asking import Ask, ask_of, label_of
from scipro_agent.suites.folders.cleaning import clean, keep_as_stated, shaped, will_swap
from scipro_agent.suites.folders.plausibility import giveaways, outside_its_axis
from scipro_agent.suites.folders.spec import Entry, Preparation, Spec
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.statement import Solved, pose

Setting = TypeVar("Setting")

_AS_BINDING_ENERGY = (
    "A position in energy is given as a binding energy, E_B = E_F − E, which is positive below "
    "the Fermi level: its sign is the opposite of the axis's."
)
_DIMENSIONS = {"per_row": 0, "per_column": 1}


class DataSource(NamedTuple):
    """A file, or an object in memory."""

    name: str
    """As remarks call it."""
    place: Path | str
    """As faults call it."""
    read: Callable[[ReadOptions, Findings], Table]


def build_question(
    spec: Spec,
    sources: Sequence[DataSource | None],
    label: Label,
    place: Path | str,
    found: Findings,
    verbatim_prompt: str | None = None,
    names: Sequence[str] = ascii_uppercase,
) -> Question | None:
    """The question, or None with the reasons in `found`. Its doubts are still to be settled.

    `sources` go with the entries, `label` gives the suite and the id, and `place` is the spec's.
    """
    settings, ask = spec.settings, None
    with found.reading(place):
        ask = ask_of(spec)
    pairs = zip(spec.entries, sources, strict=True)
    solved = [_solved(spec, entry, source, ask, place, found) for entry, source in pairs]
    if found.faults or ask is None:
        return None
    *examples, test = filter(None, solved)
    kind = ask.kind
    labels = (name for table, _ in [*examples, test] for name in preparing.labels_of(table))
    if TURNED_BINDING_ENERGY in labels and _AS_BINDING_ENERGY not in kind.conventions:
        kind = replace(kind, conventions=f"{kind.conventions} {_AS_BINDING_ENERGY}".strip())
    filed = label_of(kind, label.suite, settings.id or label.id, settings.noise)
    filed = replace(
        filed, seed=settings.seed, source=settings.source, uncertainty=settings.uncertainty
    )
    question = pose(
        kind,
        filed,
        examples,
        test,
        statement=settings.statement,
        verbatim_prompt=verbatim_prompt,
        names=names,
    )
    for cause in giveaways(question):
        found.doubt("giveaway", cause)
    return replace(question, label=replace(filed, id=label.id))


def settle_doubts(accepted: Collection[str], place: Path | str, found: Findings) -> None:
    """Each doubt becomes a fault or, if it is accepted by name, a warning."""
    for name, cause in found.doubts:
        if name in accepted:
            found.warnings.append(cause)
        else:
            remedy = f'If it is right as it is, say so with accept = ["{name}"].'
            found.blame(place, Unreadable(f"{cause}. {remedy}"))
    found.doubts.clear()


def _solved(
    spec: Spec,
    entry: Entry,
    source: DataSource | None,
    ask: Ask | None,
    place: Path | str,
    found: Findings,
) -> Solved | None:
    """Whatever is wrong with the rest, the table is read for its own faults."""
    keys, answer = spec.preparation(entry), None
    with found.reading(place):
        if entry.file == "":
            raise Unreadable("a file's name is empty.")
        if ask and entry.answer is not None:
            answer = shaped(ask.kind, entry.answer)
    if source is None:
        return None
    remarks, solved = Findings(), None
    with found.reading(source.place):
        table = source.read(_options(spec, keys), remarks)
        if ask and answer is not None:
            solved = _cleaned(spec, keys, ask, table, answer, remarks)
        remarks.notes.insert(0, (solved[0] if solved else table).describe())
    found.add_remarks(source.name, remarks)
    return solved


def _options(spec: Spec, keys: Preparation) -> ReadOptions:
    choices = keys.select or ()
    return ReadOptions(
        axes=keys.axes,
        decimal=keys.decimal,
        encoding=keys.encoding,
        parts=[choice for choice in choices if not isinstance(choice, dict)],
        slices={k: v for choice in choices if isinstance(choice, dict) for k, v in choice.items()},
        rounded_axes=bool(spec.settings.statement),
        keeps_sweeps="sweeps" in (spec.settings.accept or ()),
    )


def _cleaned(
    spec: Spec, keys: Preparation, ask: Ask, table: Table, answer: Numbers, found: Findings
) -> Solved:
    # The dimension of the file along which the answer has one number for each place.
    along = _DIMENSIONS.get(ask.kind.form)
    if along is not None and not spec.settings.statement and will_swap(ask.kind, table):
        along = 1 - along
    for dimension, ends in _by_dimension(keys.crop, table, "crop"):
        groups = preparing.within(table, dimension, ends)
        table, answer = _regrouped(table, answer, dimension, groups, along)
        found.notes.append(f'cropped "{preparing.axis_of(table, dimension)[0]}"')
    sizes = [keys.bin] * len(preparing.labels_of(table)) if isinstance(keys.bin, int) else keys.bin
    for dimension, size in _by_dimension(sizes, table, "bin"):
        if size > 1:
            groups = preparing.bins(table, dimension, size)
            table, answer = _regrouped(table, answer, dimension, groups, along)
            found.notes.append(
                f'averaged each {size} of "{preparing.axis_of(table, dimension)[0]}"'
            )
    table = _converted(table, keys, along, found)
    if spec.settings.statement:
        if ask.answer_factor not in (None, 1):
            raise Unreadable(f"under a fixed statement, answers must be in {ask.kind.unit}.")
        table, answer = keep_as_stated(ask.kind, table, answer, found)
    else:
        table, answer = clean(ask, table, answer, found)
    if np.isnan(answer).all():
        raise Unreadable("its answer is nan wherever it holds data.")
    for cause in outside_its_axis(ask.kind, table, answer):
        found.doubt("outside_axis", cause)
    return table, answer


def _by_dimension(
    given: Mapping[str, Setting] | Sequence[Setting] | None, table: Table, key: str
) -> Iterator[tuple[int, Setting]]:
    """Settings by the axis's name, or in the order of the file's axes."""
    labels = preparing.labels_of(table)
    if isinstance(given, Mapping):
        yield from ((find_axis(name, labels, key), value) for name, value in given.items())
    elif len(given or ()) > len(labels):
        raise Unreadable(f"{key} is given for two axes, but it is a curve.")
    else:
        yield from enumerate(given or ())


def _regrouped(
    table: Table, answer: Numbers, dimension: int, groups: Indices, along: int | None
) -> Solved:
    """An answer with a number for each of the old places follows; one for the new stays."""
    if dimension == along and np.size(answer) == len(preparing.axis_of(table, dimension)[1]):
        answer = preparing.group_means(np.array(answer), groups).tolist()
    return preparing.regrouped(table, dimension, groups), answer


def _converted(table: Table, keys: Preparation, along: int | None, found: Findings) -> Table:
    wanted = keys.convert or ()
    if "binding_energy" in wanted:
        table = preparing.binding_energy_turned(table, found)
    given = keys.photon_energy, keys.work_function, keys.kinetic_energy, keys.normal_emission
    if "angle" not in wanted:
        if any(value is not None for value in given):
            raise Unreadable(
                'its energies and normal_emission are of use only with convert = "angle".'
            )
        return table
    before = preparing.labels_of(table)
    table = preparing.in_momentum(table, _kinetic_energy(keys), keys.normal_emission or 0, found)
    is_regridded = table.columns is not None and along is not None
    if is_regridded and before[along or 0] != preparing.labels_of(table)[along or 0]:
        cause = "its answer must have one number for each momentum of the new grid, not each angle"
        found.doubt("converted_columns", cause)
    return table


def _kinetic_energy(keys: Preparation) -> float | None:
    """That of an electron from the Fermi level."""
    photon, work = keys.photon_energy, keys.work_function
    if photon is None and work is None:
        return keys.kinetic_energy
    if photon is None or work is None or keys.kinetic_energy or photon <= work:
        raise Unreadable("give photon_energy with a smaller work_function, or else kinetic_energy.")
    return photon - work
