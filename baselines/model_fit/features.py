"""Questions on a band with a landmark: the bottom of a parabola, a Dirac point, a gap."""

import math
from collections.abc import Iterable

import numpy as np

from ..datafolder import Array, Spectrum
from .conventions import Measurement
from .edge import edge_at, possible_edges
from .fitting import Fit, best, refine, require_signal
from .image import Image, prepare
from .model import GAUSSIAN_SHARE, LOG_WIDTH, ForwardModel, Parameter, Values, line_shape
from .search import between, scatter, search, signed

_LANDMARK = {
    "x0": Parameter(0.5),
    "y0": Parameter(0.5),
    "log_width": LOG_WIDTH,
    "gaussian": GAUSSIAN_SHARE,
    "linear": Parameter(0, 0.2, option="linear"),
    "quadratic": Parameter(0, 0.2, option="quadratic"),
}


def band_energies(spectrum: Spectrum) -> Measurement:
    fit = _fit_parabola(prepare(spectrum))
    rows, columns = fit.image.rows, fit.image.columns
    return Measurement(
        fit,
        lambda values: _energies(fit.image, values, _parabola(values, columns.fractions)),
        0.15 * rows.step,
    )


def band_bottom(spectrum: Spectrum) -> Measurement:
    return _landmark_energy(_fit_parabola(prepare(spectrum)))


def dirac_point(spectrum: Spectrum) -> Measurement:
    image = prepare(spectrum)
    parameters = _LANDMARK | {
        "slope": Parameter(0.3, 10, 0.01),
        "quadratic": Parameter(0, 0.2),
        "tilt": Parameter(0, 0.3, option="tilt"),
        "curvature": Parameter(0, 2, option="curvature"),
        "dichroism": Parameter(0, 1, -1, 1, option="dichroism"),
        # The lower half often sinks into the bulk bands, and is then unlike the upper.
        "lower_brightness": Parameter(0, 3, -6, 3, option="lower_brightness"),
        "lower_slope": Parameter(0, 1, -2, 2, option="lower_slope"),
        "lower_curvature": Parameter(0, 3, option="lower_curvature"),
        "lower_width": Parameter(0, 1, -2, 2, option="lower_width"),
    }
    x0, y0, slope = scatter(2048, 3)
    guesses = {"x0": between(0.1, 0.9, x0), "y0": y0, "slope": 0.08 * 20**slope}
    models = (ForwardModel(_cone, edge | parameters) for edge in possible_edges(image))
    fits = (search(model, image.binned(40, 64), guesses) for model in models)
    return _landmark_energy(_finish(fits, image, "Dirac cone"))


def gap(spectrum: Spectrum) -> Measurement:
    image = prepare(spectrum)
    x0, velocity, size, reach = scatter(2048, 4)
    guesses = {"x0": x0, "velocity": signed(0.4, 10, velocity), "gap": 0.4 * size**1.5}
    # Half of the guesses are parabolas, which cross E_F again on their left.
    guesses["curvature"] = np.where(reach < 0.5, 0, 1 / between(-0.7, 0.9, reach).clip(0.1))
    small = image.binned(64, 50)
    fits = (search(model, small, guesses, thumbnail=(25, 25)) for model in _gap_models(image))
    fit = _finish(fits, image, "gapped band")
    span, step = image.rows.span, image.rows.step
    return Measurement(fit, lambda values: [np.array([span * values["gap"]])], 0.1 * step)


def _gap_models(image: Image) -> list[ForwardModel]:
    """Bands on both sides of E_F, or cut by a Fermi function. E_F is 0 if the axis has a 0."""
    parameters = _LANDMARK | {
        "velocity": Parameter(0, 30),
        "curvature": Parameter(0, 5),
        "gap": Parameter(0.1, 1, 0, 1),
        # 1 for the spectral function itself, 0 once it is symmetrised about E_F.
        "coherence": Parameter(0.5, 1, 0, 1),
    }
    zero = image.rows.fraction_of(0)
    middle = zero if 0.2 < zero < 0.8 else 0.5
    models = [ForwardModel(_bogoliubov, parameters | {"y0": Parameter(middle, 0.02)})]
    levels = [zero] if 0.2 < zero < 1.1 else [e["fermi"].centre for e in possible_edges(image)]
    return models + [ForwardModel(_cut_bogoliubov, parameters | edge_at(y, 0.01)) for y in levels]


def _fit_parabola(image: Image) -> Fit:
    parameters = _LANDMARK | {
        "rise": Parameter(0, 100),
        "cubic": Parameter(0, 3, option="cubic"),
        "quartic": Parameter(0, 10, option="quartic"),
    }
    x0, y0, rise, width = scatter(3072, 4)
    # One guess in four is a hole band.
    rises = np.where(rise < 0.25, -0.3 * 100 ** (4 * rise), 0.3 * 200 ** ((rise - 0.25) / 0.75))
    guesses = {"x0": x0, "y0": y0, "rise": rises, "log_width": np.log(0.05 * 3**width)}
    models = (ForwardModel(_parabolic_band, edge | parameters) for edge in possible_edges(image))
    return _finish(
        (search(model, image.binned(40, 64), guesses) for model in models), image, "band"
    )


def _finish(fits: Iterable[Fit], image: Image, feature: str) -> Fit:
    fit = refine(best(fits), image)
    require_signal(fit, feature)
    return fit


def _landmark_energy(fit: Fit) -> Measurement:
    image = fit.image
    return Measurement(
        fit, lambda values: _energies(image, values, values["y0"]), 0.15 * image.rows.step
    )


def _energies(image: Image, values: Values, y: Array | float) -> list[Array]:
    """On the dataset's axis, and from E_F."""
    return [image.rows.at(y), image.rows.at(y) - image.rows.at(values["fermi"])]


def _width(values: Values, binding: Array) -> Array:
    growth = np.abs(binding) * (values["linear"] + values["quadratic"] * np.abs(binding))
    return np.asarray(np.exp(values["log_width"]) + growth)


def _parabola(values: Values, x: Array) -> Array:
    d = x - values["x0"]
    return values["y0"] + d * d * (values["rise"] + d * (values["cubic"] + d * values["quartic"]))


def _parabolic_band(values: Values, x: Array, y: Array) -> Array:
    return line_shape(values, y - _parabola(values, x), _width(values, values["fermi"] - y))


def _cone(values: Values, x: Array, y: Array) -> Array:
    """Two crossing branches, cut at the Dirac point into a V and a Λ that may differ."""
    height, width = y - values["y0"], _width(values, values["fermi"] - y)
    distance = x - values["x0"] - values["tilt"] * height
    away, side = np.abs(distance), np.sign(distance) * values["dichroism"]
    radius = values["slope"] * height - values["curvature"] * distance**2
    upper = line_shape(values, radius - away, width)
    radius = (radius - values["lower_curvature"] * distance**2) * math.exp(values["lower_slope"])
    lower = line_shape(values, radius + away, width * math.exp(values["lower_width"]))
    lower = lower * math.exp(values["lower_brightness"])
    return np.asarray((1 + side) * upper + (1 - side) * lower)


def _bogoliubov(values: Values, x: Array, y: Array) -> Array:
    """u² L(ω − E) + v² L(ω + E), with E² = ξ² + Δ² and u², v² = (1 ± ξ/E) / 2."""
    distance, omega = x - values["x0"], y - values["y0"]
    normal = values["velocity"] * distance * (1 + values["curvature"] * distance)
    energy = np.sqrt(normal**2 + values["gap"] ** 2 + 1e-12)
    upper, width = (1 + values["coherence"] * normal / energy) / 2, _width(values, omega)
    above, below = (
        line_shape(values, omega - energy, width),
        line_shape(values, omega + energy, width),
    )
    return np.asarray(upper * above + (1 - upper) * below)


def _cut_bogoliubov(values: Values, x: Array, y: Array) -> Array:
    return _bogoliubov(values | {"y0": values["fermi"]}, x, y)
