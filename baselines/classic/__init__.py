"""A reimplementation of the fitting method in appendix D of the SciPro Arena paper.

It cuts a spectrum into curves and fits each curve alone, with no model of the whole.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..datafolder import Array, Spectrum, read_examples, read_test
from ..dispatch import NamedAnswer, frontier_method
from . import bands, doping, edge, linewidths
from .peaks import PeakFitFailed

_METHODS: dict[str, Callable[[Spectrum], float | Array]] = {
    "A1": edge.fit_edge,
    "B1": bands.dispersion,
    "B2": bands.dispersion,
    "B3": partial(bands.dispersion, replicas=True),
    "B1_vF": bands.fermi_velocity,
    "B2_vF": partial(bands.fermi_velocity, degree=2),
    "B3_vF": partial(bands.fermi_velocity, replicas=True),
    "B4": bands.band_energies,
    "B4_bbE": bands.band_bottom,
    "B5": bands.dirac_point,
    "B6": bands.gap,
    **{f"C{number}": linewidths.half_widths for number in range(1, 6)},
    **{f"D1_L{coupling}": linewidths.phonon for coupling in (0.5, 0.75, 1, 2, 5)},
    "D2": partial(linewidths.phonons, count=2),
    "D3": partial(linewidths.phonons, count=3),
    "E1": doping.doping,
    "E2": partial(doping.dopings, count=2),
    "E3": partial(doping.dopings, count=3),
    "E4": partial(doping.dopings, count=3),
}
_FEWEST_POINTS = 8


def solve(folder: Path, question_type: str) -> float | list[float] | NamedAnswer:
    """The answer for the folder's last dataset. A fit that fails raises PeakFitFailed."""
    if method := frontier_method(__name__, question_type):
        return method(folder)
    if question_type not in _METHODS:
        raise NotImplementedError(f"classic has no method for questions of type {question_type!r}")
    is_edge = question_type == "A1"
    test = read_test(folder, curves=is_edge)
    answer = np.atleast_1d(_METHODS[question_type](_usable(test, is_edge=is_edge)))
    if question_type.startswith("C"):
        examples = [
            (_usable(spectrum), spectrum.translated(widths, question_type))
            for spectrum, widths in read_examples(folder)
        ]
        answer = answer * linewidths.width_convention(examples)
    answer = test.translated(answer, question_type)
    return float(answer[0]) if answer.size == 1 else [float(value) for value in answer]


def _usable(spectrum: Spectrum, *, is_edge: bool = False) -> Spectrum:
    """The spectrum upright and scaled to between 0 and 1, with any missing pixel at the median."""
    spectrum = spectrum.upright()
    intensity = spectrum.intensity
    if min(intensity.shape[: 1 if is_edge else 2]) < _FEWEST_POINTS:
        raise PeakFitFailed(f"a fit needs at least {_FEWEST_POINTS} rows and columns")
    known = intensity[np.isfinite(intensity)]
    if known.size == 0 or np.ptp(known) == 0:
        raise PeakFitFailed("the spectrum is flat, so there is nothing to fit")
    filled = np.where(np.isfinite(intensity), intensity, np.median(known))
    return replace(spectrum, intensity=(filled - known.min()) / np.ptp(known))
