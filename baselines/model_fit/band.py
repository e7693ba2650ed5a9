"""One band that crosses E_F, with its replicas and its self-energy, in momentum units.

A = w / (u² + w²), where u = d + curvature · d² − travel(ω) and d = x − crossing. For a straight
band, travel is (ω − Σ′) / v and w is Σ″ / |v|.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..datafolder import Array
from .edge import Edge
from .model import (
    ABSENT,
    GAUSSIAN_SHARE,
    LOG_WIDTH,
    ForwardModel,
    Parameter,
    Values,
    line_shape,
    option,
    ripple,
)

REPLICAS = 6
_KINKS, _BULGES = 12, 8
SelfEnergy = Callable[[Values, Array], tuple[Array, Array]]
"""What a coupling adds to the travel and to the half width at each energy."""


@dataclass(frozen=True)
class Form:
    """What the question says of the band. Other terms are options, for the data to decide."""

    curved: str = ""
    """The term that curves the band: "curvature" for a quadratic ε(k), "bend" for k(ω)."""
    replicas: bool = False
    broadening: str = "quadratic"
    """How the width grows with binding energy: "linear", "quadratic" or "none"."""
    phonons: int = 0
    free_form: bool = True
    """Whether the dispersion and the width may leave their formulas altogether."""


@dataclass(frozen=True, eq=False)
class Band:
    form: Form
    edge: Edge
    coupling: SelfEnergy | None = None

    def model(self, extra: dict[str, Parameter] | None = None) -> ForwardModel:
        form = self.form
        parameters = self.edge | {"crossing": Parameter(0.5), "slope": Parameter()}
        parameters["log_width"] = LOG_WIDTH
        parameters["gaussian"] = ABSENT if form.phonons or form.replicas else GAUSSIAN_SHARE
        for growth in ("linear", "quadratic"):
            stated, optional = Parameter(0, 0.1, 0), Parameter(0, 0.2, option=growth)
            parameters[growth] = stated if growth == form.broadening else optional
        parameters["curvature"] = Parameter(0, 2, option="curvature")
        parameters["bend"] = Parameter(0, 0.3 * bool(form.curved), option="bend")
        if form.curved:
            parameters[form.curved] = replace(parameters[form.curved], option="")
        # At 1, the mean free path sets the width, so Σ″ follows the local velocity.
        parameters["free_path"] = Parameter(0, form.curved == "curvature", option="free_path")
        parameters |= option("kink", _KINKS, 0.05 * form.free_form)
        parameters |= option("bulge", _BULGES, 0.03 * form.free_form)
        if form.replicas:
            parameters["spacing"] = Parameter(0.2, 1, 0.02, 1)
            parameters["ratio"] = Parameter(0.5, 0.5, 0, 0.95)
            parameters["lopsided"] = Parameter(0, 1, -1, 1, option="lopsided")
            parameters |= option("replica", REPLICAS, 0.3)
        return ForwardModel(self.intensity, parameters | (extra or {}))

    def profile(self, values: Values, y: Array) -> tuple[Array, Array]:
        """The travel and the half width at each energy."""
        # Counted from the first estimate of E_F, the band stays put while E_F is fitted.
        height = y - self.edge["fermi"].centre
        travel = height * (values["slope"] + values["bend"] * height)
        travel = travel + ripple(values, "kink", _KINKS, y)
        binding = np.abs(values["fermi"] - y)
        width = binding * (values["linear"] + values["quadratic"] * binding)
        width = width + np.exp(values["log_width"]) + ripple(values, "bulge", _BULGES, y)
        if self.coupling is None:
            return travel, width
        shift, damping = self.coupling(values, y)
        return travel + shift, width + damping

    def position(self, values: Values, y: Array) -> Array:
        """The x at which u is 0; past the band's turning point, the x of that point."""
        travel, curvature = self.profile(values, y)[0], values["curvature"]
        root = np.sqrt(np.maximum(1 + 4 * curvature * travel, 0))
        distance = 2 * travel / (1 + root)
        if not root.all():
            distance[root == 0] = -0.5 / curvature
        return np.asarray(values["crossing"] + distance)

    def intensity(self, values: Values, x: Array, y: Array) -> Array:
        travel, width = self.profile(values, y)
        if values["free_path"]:
            speed = np.sqrt(np.maximum(1 + 4 * values["curvature"] * travel, 0.01))
            width = width * speed ** values["free_path"]

        def branch(distance: Array) -> Array:
            return line_shape(
                values, distance * (1 + values["curvature"] * distance) - travel, width
            )

        distance = x - values["crossing"]
        total = branch(distance)
        for order in range(1, REPLICAS + 1 if self.form.replicas else 0):
            weight = values["ratio"] ** order + values[f"replica{order - 1}"]
            shift = order * values["spacing"]
            for side in (1, -1):
                share = weight * (1 + side * values["lopsided"])
                total = total + share * branch(distance - side * shift)
        return total
