"""The fit of `hopping` from the truth, and the deviance of an answer."""

from scipro_baselines.crystal_cuts import Cuts
from scipro_baselines.model_fit.frontier.hopping import PixelFit

from benchmarks.frontier import folder_of


def ceiling(problem, planted):
    with folder_of(problem) as folder:
        cuts = Cuts.read(folder)
    hoppings, least = PixelFit(cuts).run(planted.hoppings)
    return {"energies": cuts.crystal.prediction(hoppings).tolist()}, least
