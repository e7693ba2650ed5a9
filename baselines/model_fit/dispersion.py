"""Questions on a band that crosses E_F: its positions, velocity, widths and phonons."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..datafolder import Array, Spectrum
from .band import Band, Form
from .conventions import Measurement
from .edge import UNCUT, possible_edges
from .fitting import Fit, descend, refine, require_signal, rough_fit
from .image import Image, prepare
from .instrument import BRIGHTNESS_ACROSS
from .model import ABSENT, ForwardModel, Values, series
from .phonons import fit_phonons
from .search import between, scatter, search

_BEND_PRICE = 6
"""What a quadratic k(ω) must gain, in χ², over the more usual quadratic ε(k)."""


def positions(form: Form, spectrum: Spectrum) -> Measurement:
    band, fit = _fit_band(form, spectrum)
    if fit.freedom.get("kink", 0) >= 0.03:
        fit = _with_symmetric_peaks(fit)
    rows, columns = fit.image.rows, fit.image.columns

    def read(values: Values) -> list[Array]:
        momenta = columns.at(band.position(values, rows.fractions))
        return [momenta, momenta[::-1]]

    return Measurement(fit, read, 0.15 * columns.step)


def velocity(form: Form, spectrum: Spectrum) -> Measurement:
    # The slope at the very end of a free-form curve would be poorly determined.
    band, fit = _fit_band(replace(form, free_form=False), spectrum)

    def read(values: Values) -> list[Array]:
        slope = _velocity(band, fit.image, values)
        return [slope, np.abs(slope)]

    return Measurement(fit, read, 0.007 * abs(read(fit.values)[0].item()))


def widths(form: Form, spectrum: Spectrum) -> Measurement:
    band, fit = _fit_band(form, spectrum)
    rows, columns = fit.image.rows, fit.image.columns

    def read(values: Values) -> list[Array]:
        width = band.profile(values, rows.fractions)[1]
        in_momentum, in_energy = width * columns.span, width * rows.span / abs(values["slope"])
        return [in_momentum, in_momentum[::-1], in_energy]

    return Measurement(fit, read, 0.1 * columns.step)


def phonon_energies(count: int, spectrum: Spectrum) -> Measurement:
    _, fit = _fit_band(Form(phonons=count, free_form=False), spectrum)
    rows = fit.image.rows

    def read(values: Values) -> list[Array]:
        modes = series(values, "mode", count)
        return [rows.at(modes), rows.span * (values["fermi"] - modes)]

    return Measurement(fit, read, 0.25 * rows.step, is_set=True)


def _with_symmetric_peaks(fit: Fit) -> Fit:
    """Follow the centres of the momentum peaks, as is usual for a band with no formula.

    Such a band could otherwise move aside while a skewed line shape made up for it.
    """
    skews = [*BRIGHTNESS_ACROSS, "curvature"]
    model = replace(fit.model, parameters={**fit.model.parameters, **dict.fromkeys(skews, ABSENT)})
    freedom = {**fit.freedom, "bend": 1.0}
    start = replace(fit.with_model(model, dict.fromkeys(skews, 0.0)), freedom=freedom)
    return refine(descend(start, 10), fit.image)


def _velocity(band: Band, image: Image, values: Values) -> Array:
    around = values["fermi"] + np.array([-1e-4, 1e-4])
    return np.diff(image.rows.at(around)) / np.diff(image.columns.at(band.position(values, around)))


def _fit_band(form: Form, spectrum: Spectrum) -> tuple[Band, Fit]:
    image = prepare(spectrum)
    small = image.binned(60 if form.phonons else 40, 64)  # a kink is sharp in energy
    bands = [Band(form, edge) for edge in possible_edges(image)]
    band, fit = min(((band, _locate(band, small)) for band in bands), key=lambda pair: pair[1].cost)
    if form.phonons:
        band, fit = fit_phonons(band, fit, image)
    else:
        fit = refine(fit, image)
    if fit.values["fermi"] > 1.01 or fit.values["log_kT"] > -1.5:
        band, fit = _perhaps_uncut(band, fit)
    if form.curved:
        band, fit = _with_one_curvature(band, fit)
    require_signal(fit, "band")
    return band, fit


def _perhaps_uncut(band: Band, fit: Fit) -> tuple[Band, Fit]:
    """Data with no Fermi cut make the fit move E_F or widen the edge, which moves the answer."""
    uncut = replace(band, edge=UNCUT)
    parameters = {name: p for name, p in fit.model.parameters.items() if name != "log_kT"}
    model = ForwardModel(uncut.intensity, parameters | UNCUT)
    rival = descend(fit.with_model(model, {"fermi": 1.0}), 8)
    return (uncut, refine(rival, fit.image, rounds=1)) if rival.cost < fit.cost else (band, fit)


def _with_one_curvature(band: Band, fit: Fit) -> tuple[Band, Fit]:
    """A quadratic ε(k) or a quadratic k(ω). With both at once, the slope at E_F is loose."""
    square = fit.values["slope"] ** 2 + 1e-9
    bend = fit.values["bend"] - fit.values["curvature"] * square
    starts = {
        "curvature": {"curvature": -bend / square, "bend": 0.0},
        "bend": {"curvature": 0.0, "bend": bend, "free_path": 0.0},
    }
    # A curved ε(k) also skews and widens the peaks, so both forms get other means to do that.
    freedom = {**fit.freedom, "bend": 0.0, "curvature": 0.0}
    freedom |= {name: max(freedom[name], 0.1) for name in ("brightness", "linear")}
    bands = {term: replace(band, form=replace(band.form, curved=term)) for term in starts}
    fits = {
        term: descend(replace(fit, freedom=freedom).with_model(bands[term].model(), start), 8)
        for term, start in starts.items()
    }
    term = "bend" if fits["bend"].cost + _BEND_PRICE < fits["curvature"].cost else "curvature"
    if term == "curvature" and not fit.freedom["bend"]:
        return band, fit
    return bands[term], refine(fits[term], fit.image, rounds=2)


def _locate(band: Band, image: Image) -> Fit:
    if band.form.replicas:
        return _locate_among_replicas(band, image)
    top, bottom, width = scatter(1024, 3)
    depth = max(band.edge["fermi"].centre, 0.1)
    guesses = {"crossing": top, "slope": (top - between(-0.3, 1.3, bottom)) / depth}
    guesses["log_width"] = np.log(0.025 * 4**width)
    return search(band.model(), image, guesses, tries=2)


def _locate_among_replicas(band: Band, image: Image) -> Fit:
    """First the slope that all the bands share, then their spacing, then the brightest of them."""
    model, slope = band.model(), _sharpest_slope(image, band.edge["fermi"].centre)
    crossing, spacing = scatter(768, 2)
    guesses = {"crossing": crossing, "spacing": 0.06 * 8**spacing}
    guesses |= {"slope": np.full_like(crossing, slope), "log_width": np.log(0.012 * 8**spacing)}
    fit = search(model, image, guesses, thumbnail=(10, 64))
    found = {name: fit.values[name] for name in guesses}
    shift = max(found["spacing"] * np.arange(-2, 3), key=partial(_brightness_beside, band, fit))
    return (
        rough_fit(model, image, found | {"crossing": found["crossing"] + shift}) if shift else fit
    )


def _brightness_beside(band: Band, fit: Fit, shift: float) -> float:
    """The fitted bands' summed intensity, without background, along a line beside the main one."""
    (bands,) = fit.instrument.jacobian(fit.values, ["brightness:0"])
    line = band.position(fit.values, fit.image.y) + shift
    return sum(np.interp(x, fit.image.x, row, 0, 0) for x, row in zip(line, bands, strict=True))


def _sharpest_slope(image: Image, fermi: float) -> float:
    """The shear under which the rows' fine structure adds up best."""
    covered = np.maximum(image.coverage.sum(axis=1, keepdims=True), 1e-9)
    means = (image.values * image.coverage).sum(axis=1, keepdims=True) / covered
    rows = (image.values - means) * image.coverage * np.hanning(image.x.size) ** 0.5
    size = 2 * image.x.size
    frequencies = np.fft.rfftfreq(size, image.x[1] - image.x[0])
    slopes = np.linspace(-1.5, 1.5, 151) / max(fermi, 0.3)
    phases = np.exp(2j * np.pi * slopes[:, None, None] * np.outer(image.y, frequencies))
    power = np.abs((np.fft.rfft(rows, size) * phases).sum(axis=1)) ** 2
    return float(slopes[np.argmax(power @ np.minimum(frequencies, 5))])
