"""Drawing the paper and lab suites from a seed: physics, then a grid, then an instrument.

Every draw has a random stream of its own, named by suite, seed, type and use. So a question is the
same whatever else is selected, and a type's physics is the same at every resolution.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.scoring.truth import Numbers
from scipro_agent.spectra.arrays import Array, Random
from scipro_agent.spectra.beamline import detector_response, inelastic_background, matrix_element
from scipro_agent.spectra.blur import Smear, blurred
from scipro_agent.spectra.noise import counting_noise, spot_noise
from scipro_agent.suites import spectrum_models
from scipro_agent.suites.catalog import Recipe, recipes, suite_settings
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.sampling import ParameterSampler, Purpose, Streams, streams_of
from scipro_agent.suites.selection import Selection, checked_seeds, is_secret, question_id
from scipro_agent.suites.spectrum_models import SpectrumModel
from scipro_agent.suites.statement import pose, truth_of

RESOLUTIONS = ("small", "medium", "large")
FEWEST_COLUMNS, MOST_COLUMNS = 10, 1000
MOST_INTENSITY = 10**9

_ANSWER_DECIMALS = 4
_EXAMPLE_TRIES = 20
# Excluding examples that score less than this would tell a solver where the answer is not.
_GIVEAWAY_SCORE = 0.5
# A finer grid moves no pixel by more than about a thousandth of the maximum.
_STEPS_PER_SIGMA = 2


@dataclass(frozen=True)
class SpectraPlan:
    """A selection from the paper or lab suite, checked and with its defaults filled in."""

    suite: str
    seeds: tuple[int, ...]
    resolution: str
    intensity: int | None
    levels: dict[str, list[float]]
    """The noise levels to draw, by type."""


def draw_suite(selection: Selection, purpose: Purpose = "evaluation") -> Iterator[Question]:
    """The selected questions, drawn one at a time. A bad selection is refused at the call."""
    plan = plan_spectra(selection)
    return (
        question
        for seed in plan.seeds
        for name in plan.levels
        for question in _draw_type(plan, recipes()[name], seed, purpose)
    )


def plan_spectra(selection: Selection) -> SpectraPlan:
    suite = selection.suite or "paper"
    if suite not in ("paper", "lab"):
        raise UsageError(f"{suite!r} is not a built-in suite of spectra. Those are paper and lab.")
    lab_levels = suite_settings()["lab"]["noise"]
    usual = {name: lab_levels if suite == "lab" else r.noise for name, r in recipes().items()}
    return SpectraPlan(
        suite,
        checked_seeds(selection.seeds),
        _resolution(selection.resolution),
        _intensity(suite, selection.intensity),
        selection.levels_by_type(usual),
    )


def _resolution(resolution: str | None) -> str:
    if resolution is None:
        return "small"
    if resolution not in (*RESOLUTIONS, *map(str, range(FEWEST_COLUMNS, MOST_COLUMNS + 1))):
        raise UsageError(
            f"--resolution takes {', '.join(RESOLUTIONS)} or a number of columns from "
            f"{FEWEST_COLUMNS} to {MOST_COLUMNS}, not {resolution!r}."
        )
    return resolution


def _intensity(suite: str, intensity: int | None) -> int | None:
    if intensity is None:
        return suite_settings()["paper"]["intensity"] if suite == "paper" else None
    if suite == "lab":
        raise UsageError(
            "The lab suite holds raw counts, which --noise sets. "
            "Leave out --intensity, or use --suite paper."
        )
    if not 1 <= intensity <= MOST_INTENSITY:
        raise UsageError(
            f"--intensity takes a whole number from 1 to {MOST_INTENSITY}, not {intensity}."
        )
    return intensity


def _draw_type(
    plan: SpectraPlan, recipe: Recipe, seed: int, purpose: Purpose
) -> Iterator[Question]:
    kind, streams = recipe.kind, streams_of(plan.suite, seed, purpose)
    # An agent that remembers one level's answer must not find it right at the next.
    shares_physics = purpose == "evaluation" and not is_secret(seed)
    instruments: list[PaperInstrument | LabInstrument] = []
    for level in plan.levels[kind.name]:
        name = question_id(kind.name, level)
        if not (instruments and shares_physics):
            physics = partial(streams, kind.name if shares_physics else name)
            models = draw_models(recipe, physics)
            grids = [on_grid(recipe, model, plan.resolution) for model in models]
            answers = [answer_of(recipe, grid) for grid in grids]
            instruments = _instruments(grids, plan.intensity, physics)
        tables = [
            grid.table(instrument.values(level, streams(name, "noise", index)))
            for index, (grid, instrument) in enumerate(zip(grids, instruments, strict=True))
        ]
        *examples, test = zip(tables, answers, strict=True)
        label = Label(
            suite=plan.suite,
            id=name,
            type=kind.name,
            noise=level,
            seed=seed,
            resolution=plan.resolution,
            intensity=plan.intensity,
            tier=kind.tier,
            tags=kind.tags,
        )
        yield pose(kind, label, examples, test)


def draw_models(recipe: Recipe, streams: Streams) -> list[SpectrumModel]:
    """The physics of a type's examples and, last, of its test."""
    draw = getattr(spectrum_models, recipe.model)
    test: SpectrumModel = draw(ParameterSampler(streams("test"), recipe.ranges))
    examples = []
    for index in range(recipe.examples):
        sample = ParameterSampler(streams("example", index), recipe.ranges)
        for _ in range(_EXAMPLE_TRIES):
            example = draw(sample)
            if not _gives_away(recipe, example, test):
                break
        examples.append(example)
    return [*examples, test]


def _gives_away(recipe: Recipe, example: SpectrumModel, test: SpectrumModel) -> bool:
    """Whether copying the example's answer pays. One grid decides it for every resolution."""
    copied, truth = (answer_of(recipe, on_grid(recipe, s, "small")) for s in (example, test))
    return truth_of(recipe.kind, truth).score(copied) >= _GIVEAWAY_SCORE


@dataclass(frozen=True, eq=False)
class GriddedModel:
    """A spectrum model on a grid of pixels."""

    model: SpectrumModel
    columns: Array
    rows: Array

    @cached_property
    def omega(self) -> Array:
        return self.rows - self.model.window.fermi_level

    def smears(self, sigma: dict[str, float], factor: float = 1) -> tuple[Smear, Smear]:
        """Convolutions across and down, given a σ for "momentum" and one for "energy"."""
        across = sigma["momentum"]
        down = across if self.model.window.is_map else sigma["energy"]
        return (
            Smear(self.columns, factor * across, across / _STEPS_PER_SIGMA),
            Smear(self.omega, factor * down, down / _STEPS_PER_SIGMA),
        )

    def photoemission(self, across: Smear, down: Smear) -> Array:
        """The occupied part of the spectrum, blurred and scaled to a maximum of 1."""
        spectrum, occupation = self.model.spectrum, self.model.window.occupation
        return _unit_peak(blurred(lambda k, w: spectrum(k, w) * occupation(w), across, down))

    def table(self, values: Array) -> Table:
        labels = ("Energy (eV)", "Momentum (1/Å)")
        if self.model.window.is_map:
            labels = ("Momentum ky (1/Å)", "Momentum kx (1/Å)")
        return Table(*labels, self.rows, self.columns, values)


def on_grid(recipe: Recipe, model: SpectrumModel, resolution: str) -> GriddedModel:
    columns = recipe.columns.get(resolution) or int(resolution)
    return GriddedModel(model, *model.window.axes(columns, round(columns * recipe.rows_per_column)))


def answer_of(recipe: Recipe, grid: GriddedModel) -> Numbers:
    exact = grid.model.answers[recipe.answer](grid.columns, grid.omega)
    rounded: list[float] = (np.round(np.ravel(exact), _ANSWER_DECIMALS) + 0.0).tolist()
    return rounded[0] if recipe.kind.form == "number" else rounded


class PaperInstrument:
    """Section 3.4 of the paper: a fixed blur, spots of noise, and a fixed maximum."""

    def __init__(self, grid: GriddedModel, intensity: int) -> None:
        settings = suite_settings()
        self._spots = settings["paper"]
        self._intensity = intensity
        self._clean = grid.photoemission(*grid.smears(settings["blur"]))
        self._across, self._down = grid.smears(self._spots["spot_sigma"])
        self._occupation = grid.model.window.occupation(self._down.fine)

    def values(self, level: float, random: Random) -> Array:
        """`level` is the noise's mean over the clean maximum."""
        noisy = self._clean
        if level:
            count, spread = self._spots["spots"], self._spots["amplitude_spread"]
            noise = spot_noise(random, self._across, self._down, self._occupation, count, spread)
            noisy = noisy + level * noise
        return np.rint(self._intensity * _unit_peak(noisy))


class LabInstrument:
    """A beamline: uneven brightness, a background, a faulty detector, and raw counts."""

    def __init__(self, grid: GriddedModel, blur_factor: float, sample: ParameterSampler) -> None:
        across, down = grid.smears(suite_settings()["blur"], blur_factor)
        x, y = (np.linspace(0, 1, axis.size) for axis in (grid.columns, grid.rows))
        brightness = matrix_element(sample.random, x, y, sample("contrast"))
        signal = _unit_peak(grid.photoemission(across, down) * brightness)
        occupied = down(grid.model.window.occupation(down.fine))
        background = inelastic_background(sample.random, x, y) * occupied[:, None]
        clean = _unit_peak(signal + sample("background") * background)
        self._expected = detector_response(
            sample.random,
            clean,
            sample("gain_spread"),
            sample.whole("bad_pixels"),
            sample("hot_pixel"),
        )

    def values(self, level: float, random: Random) -> Array:
        """`level` is 1/√(counts at the clean maximum). At 0, the counts are their own means."""
        if not level:
            return np.rint(self._expected * float(suite_settings()["lab"]["noiseless_counts"]))
        return counting_noise(random, self._expected / level**2)


def _instruments(
    grids: list[GriddedModel], intensity: int | None, streams: Streams
) -> list[PaperInstrument | LabInstrument]:
    if intensity is not None:
        return [PaperInstrument(grid, intensity) for grid in grids]
    ranges = suite_settings()["lab"]["ranges"]
    blur_factor = ParameterSampler(streams("blur"), ranges)("blur_factor")
    return [
        LabInstrument(grid, blur_factor, ParameterSampler(streams("beamline", index), ranges))
        for index, grid in enumerate(grids)
    ]


def _unit_peak(values: Array) -> Array:
    return values / float(values.max())
