"""The expert's baseline: fit the whole spectrum with a physical model of sample and instrument."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..datafolder import Spectrum, read_examples, read_test
from ..dispatch import NamedAnswer, frontier_method
from . import dispersion, edge, features
from .band import Form
from .conventions import Example, Measurement, learn
from .image import FitFailed
from .surfaces import ALPHA, BETA, ONE_ORBITAL, doping

__all__ = ["FitFailed", "solve"]

Analysis = Callable[[Spectrum], Measurement]

_BANDS = {"B1": Form(), "B2": Form(curved="curvature"), "B3": Form(replicas=True)}
_ANALYSES: dict[str, Analysis] = {
    "A1": edge.fermi_level,
    **{name: partial(dispersion.positions, form) for name, form in _BANDS.items()},
    **{f"{name}_vF": partial(dispersion.velocity, form) for name, form in _BANDS.items()},
    "B4": features.band_energies,
    "B4_bbE": features.band_bottom,
    "B5": features.dirac_point,
    "B6": features.gap,
    "C1": partial(dispersion.widths, Form(broadening="none")),
    "C2": partial(dispersion.widths, Form(broadening="linear")),
    "C3": partial(dispersion.widths, Form(broadening="quadratic")),
    "C4": partial(dispersion.widths, Form(broadening="linear", phonons=1)),
    "C5": partial(dispersion.widths, Form(broadening="quadratic", phonons=1)),
    # The coupling in the type's name is fitted like any other.
    **{f"D1_L{name}": partial(dispersion.phonon_energies, 1) for name in (0.5, 0.75, 1, 2, 5)},
    "D2": partial(dispersion.phonon_energies, 2),
    "D3": partial(dispersion.phonon_energies, 3),
    "E1": partial(doping, [[ONE_ORBITAL]]),
    "E2": partial(doping, [[ONE_ORBITAL] * 2]),
    "E3": partial(doping, [[ALPHA, BETA, ONE_ORBITAL], [ONE_ORBITAL, ALPHA, BETA]]),
    "E4": partial(doping, [[ONE_ORBITAL] * 3]),
}


def solve(folder: Path, question_type: str) -> float | list[float] | NamedAnswer:
    """The answer for the folder's last dataset. Raises `FitFailed` if the data yield none."""
    if method := frontier_method(__name__, question_type):
        return method(folder)
    if question_type not in _ANALYSES:
        raise NotImplementedError(f"model-fit has no model for the type {question_type!r}")
    analyse = _ANALYSES[question_type]
    # A trial step may overflow. It then costs infinitely much, and is not taken.
    with np.errstate(all="ignore"):
        test = read_test(folder, curves=question_type == "A1")
        measurement = _measure(analyse, test)
        convention = learn(measurement, _fitted_examples(question_type, folder))
        answer = test.translated(convention.apply(measurement), question_type)
    return answer.item() if answer.size == 1 else [float(value) for value in answer]


def _measure(analyse: Analysis, spectrum: Spectrum) -> Measurement:
    try:
        measurement = analyse(spectrum.upright())
    except np.linalg.LinAlgError as error:
        raise FitFailed("the data do not determine the model's parameters") from error
    if not np.isfinite(measurement.readings[0]).all():
        raise FitFailed("the fit did not arrive at a finite answer")
    return measurement


def _fitted_examples(question_type: str, folder: Path) -> Iterator[Example]:
    """The examples that can teach something: those that fit, and whose answer has our form."""
    for spectrum, answer in read_examples(folder, curves=question_type == "A1"):
        try:
            measurement = _measure(_ANALYSES[question_type], spectrum)
        except FitFailed:
            continue
        if answer.shape == measurement.readings[0].shape and np.isfinite(answer).any():
            yield measurement, spectrum.translated(answer, question_type)
