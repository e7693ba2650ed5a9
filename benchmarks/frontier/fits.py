"""For each type, model-fit's likelihood: its search, and its local fit from any start.

`start(planted)` gives the truth's parameters, `lifted(answer)` some that have this answer, and
`refit` the nearest best ones with their deviance: −2 ln L, up to a constant of the data.
"""

from functools import partial

import numpy as np
from scipro_baselines import eventlist
from scipro_baselines.classic.frontier.hopping import fit_peaks
from scipro_baselines.crystal_cuts import Cuts
from scipro_baselines.diffraction import Pattern
from scipro_baselines.model_fit.frontier import (
    atoms,
    bands,
    grains,
    hopping,
    jitter,
    pockets,
    ridge_search,
)
from scipro_baselines.model_fit.frontier.clock import Deadline
from scipro_baselines.model_fit.frontier.events import Curves, maximise
from scipro_baselines.model_fit.frontier.ridge_fit import poisson_fit
from scipro_baselines.ridgemaps import RidgeMap

NO_DEADLINE = Deadline(1e9)
PASSES = 4
"""Over an event list, each of which takes up to ten seconds."""


class AtomsFit:
    def __init__(self, folder):
        self.pattern = Pattern.read(folder)

    def start(self, planted):
        return planted[:, :2]

    def search(self, deadline):
        return atoms.search(self.pattern, deadline)

    def lifted(self, answer):
        return np.array(answer["atoms"])

    def refit(self, positions):
        return atoms.refine(self.pattern, positions, self.pattern.weights[: len(positions)])

    def answer(self, positions):
        return {"atoms": self.pattern.aligned(positions).tolist()}


class HoppingFit:
    def __init__(self, folder):
        self.cuts = Cuts.read(folder)

    def start(self, planted):
        return planted.hoppings

    def search(self, deadline):
        return hopping.search(self.cuts, deadline)

    def lifted(self, answer):
        """Energies do not give the hoppings back, so classic's own are fitted again."""
        return fit_peaks(self.cuts)

    def refit(self, hoppings):
        return hopping.PixelFit(self.cuts).run(hoppings)

    def answer(self, hoppings):
        return {"energies": self.cuts.crystal.prediction(hoppings).tolist()}


class RidgesFit:
    """Parameters are the ridges and the background. The deviance includes the stated priors."""

    def __init__(self, name, image, folder):
        given = RidgeMap.read(folder)
        self.name, self.most = name, given.most
        self.data = image(given.spectrum, given.peak_counts)

    def start(self, planted):
        return planted.ridges, planted.background

    def search(self, deadline):
        fit = ridge_search.search(self.data, self.most, deadline)
        return fit.ridges, fit.background

    def lifted(self, answer):
        return self.data.typical(np.reshape(answer[self.name], (-1, 3))), np.zeros(6)

    def refit(self, parameters):
        fit = poisson_fit(self.data, *parameters, rounds=3)
        return (fit.ridges, fit.background), fit.deviance

    def answer(self, parameters):
        return {self.name: parameters[0][:, :3].tolist()}


class EventsFit:
    def __init__(self, folder):
        self.events, self.setup = eventlist.read_events(folder), eventlist.read_setup(folder)

    def start(self, planted):
        return Curves.of(planted.coefficients, planted.weights)


class GrainsFit(EventsFit):
    def search(self, deadline):
        return grains.search(self.events, self.setup, deadline)

    def lifted(self, answer):
        least, mean, greatest = np.transpose(answer["phases"])
        return Curves.of(np.column_stack([mean, (greatest - least) / 2, np.zeros((len(mean), 5))]))

    def refit(self, curves):
        likelihood = grains.fine_likelihood(self.events, self.setup)
        return maximise(likelihood, curves, PASSES, NO_DEADLINE)

    def answer(self, curves):
        return {"phases": eventlist.contour_sizes(curves.coefficients).tolist()}


class JitterFit(EventsFit):
    def search(self, deadline):
        return jitter.search(self.events, self.setup, deadline)

    def lifted(self, answer):
        spreads = np.r_[1, self.setup["spreads"]]
        basis = eventlist.band_basis(np.array(self.setup["momenta"]), self.setup) * spreads
        return Curves.of(np.array(answer["bands"]) @ np.linalg.pinv(basis).T * spreads)

    def refit(self, curves):
        return jitter.InterleavedLikelihood(self.events, self.setup).fit(
            curves, PASSES, NO_DEADLINE
        )

    def answer(self, curves):
        return {"bands": eventlist.band_energies(curves.coefficients, self.setup).tolist()}


FITS = {
    "atoms": AtomsFit,
    "bands": partial(RidgesFit, "bands", bands.BandCut),
    "grains": GrainsFit,
    "hopping": HoppingFit,
    "jitter": JitterFit,
    "pockets": partial(RidgesFit, "pockets", pockets.PocketMap),
}
