"""Measure the frontier suite: the ceiling, the baselines, and whether the truth is the best fit.

    python -m benchmarks.frontier --questions atoms --rung 1,4 --seed 100 --solvers classic

A type's module in this folder defines
    ceiling(problem, planted)    the answer of a fit started at the truth, and its deviance
    deviance(problem, planted, answer)    that of any answer, with all that it leaves open refitted
A deviance is −2 ln L, up to a constant that depends on the data alone.
"""

import argparse
import time
from collections import defaultdict
from importlib import import_module
from statistics import mean

from benchmarks.frontier import folder_of
from scipro_agent.suites.frontier import SUITE, plan_suite
from scipro_agent.suites.selection import Selection

SOLVERS = ("guess", "classic", "model-fit")
WRONG = 0.5
"""An answer that scores less than this share of the ceiling must fit the data worse."""


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def solve(solver, problem):
    baseline = import_module(f"scipro_baselines.{solver.replace('-', '_')}")
    with folder_of(problem) as folder:
        return baseline.solve(folder, problem.type)


def measure(planned, solvers, with_deviances):
    """One question's figures, by name."""
    fits = import_module(f"{__package__}.{planned.type}")
    drawing, seconds = timed(planned.drawing)
    question = planned.pose(drawing)
    problem, truth = question.problem, question.truth
    best, least = fits.ceiling(problem, drawing.planted)
    figures = {
        "draw s": seconds,
        "MB": sum(map(len, problem.contents.values())) / 1e6,
        "ceiling": truth.score(best),
    }
    for solver in solvers:
        answer, seconds = timed(solve, solver, problem)
        figures |= {solver: truth.score(answer), f"{solver} s": seconds}
        if with_deviances and solver != "guess" and figures[solver] < WRONG * figures["ceiling"]:
            figures[f"{solver} excess"] = fits.deviance(problem, drawing.planted, answer) - least
    return figures


def targets(measured):
    """Whether each target is met, of those that the measured questions bear on."""

    def values(name, rungs=range(1, 9)):
        return [row[name] for planned, row in measured if name in row and planned.rung in rungs]

    def by_question(name):
        groups = defaultdict(list)
        for planned, row in measured:
            groups[planned.id].append(row[name])
        return [mean(group) for group in groups.values()]

    excesses = values("classic excess") + values("model-fit excess")
    checks = [
        ("least ceiling of a type and rung", min, by_question("ceiling"), "≥", 0.8),
        ("guess, from rung 4 up", mean, values("guess", range(4, 9)), "≤", 0.1),
        ("classic on rung 1", mean, values("classic", [1]), "≥", 0.5),
        ("classic on rung 4", mean, values("classic", [4]), "≤", 0.25),
        ("model-fit on rung 4", mean, values("model-fit", [4]), "≥", 0.7),
        ("model-fit's most CPU seconds", max, values("model-fit s"), "≤", 120),
        ("least excess deviance of a wrong answer", min, excesses, "≥", 0),
        ("most CPU seconds to draw rungs 1 to 6", max, values("draw s", range(1, 7)), "≤", 10),
        ("most CPU seconds to draw rungs 7 and 8", max, values("draw s", [7, 8]), "≤", 60),
        ("most MB of files", max, values("MB"), "≤", 40),
    ]
    return {
        f"{name}: {summary(found):.3g} {sign} {bound}": (
            summary(found) >= bound if sign == "≥" else summary(found) <= bound
        )
        for name, summary, found, sign, bound in checks
        if found
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--questions", default="*")
    parser.add_argument("--rung", default="")
    parser.add_argument("--seed", default="100", help="nothing was tuned on seeds from 100 up")
    parser.add_argument("--solvers", default=",".join(SOLVERS), help="'' for the ceiling alone")
    parser.add_argument("--no-deviances", action="store_true", help="do not refit wrong answers")
    flags = parser.parse_args()

    def listed(text, read=str):
        return tuple(read(item) for item in text.split(",") if item)

    selection = Selection(
        SUITE, listed(flags.questions), seeds=listed(flags.seed, int), rungs=listed(flags.rung, int)
    )
    measured = []
    for planned in plan_suite(selection):
        figures = measure(planned, listed(flags.solvers), not flags.no_deviances)
        measured.append((planned, figures))
        cells = ", ".join(f"{name} {value:.2f}" for name, value in figures.items())
        print(f"{planned.id}, seed {planned.seed}: {cells}", flush=True)
    verdicts = targets(measured)
    for target, met in verdicts.items():
        print(f"{'met   ' if met else 'MISSED'}  {target}")
    raise SystemExit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
