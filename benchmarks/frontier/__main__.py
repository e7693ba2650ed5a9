"""Measure the frontier suite: the ceiling, the baselines, and whether the truth is the best fit.

    python -m benchmarks.frontier --questions atoms --rung 1,4 --seed 100 --solvers classic

The ceiling is the score of a fit started at the truth. An answer is wrong if it scores 0.1 less
than that, even after the same fit from it. Its excess is its deviance less that of the truth's fit.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from statistics import mean

from scipro_baselines.model_fit.frontier.clock import SECONDS, Deadline

from benchmarks.frontier.fits import FITS
from scipro_agent.suites.frontier import SUITE, plan_suite
from scipro_agent.suites.selection import Selection

SOLVERS = ("guess", "classic", "model-fit")
WRONG = 0.1


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measure(planned, solvers, folder, *, with_ceiling, refitted):
    """One question's figures, by name. The wrong answers of the `refitted` solvers are refitted."""
    drawing, seconds = timed(planned.drawing)
    question = planned.pose(drawing)
    for name, content in question.problem.contents.items():
        (folder / name).write_bytes(content)
    score, fit = question.truth.score, FITS[planned.type](folder)
    figures = {"draw s": seconds, "MB": sum(map(len, question.problem.contents.values())) / 1e6}
    if with_ceiling:
        best, least = fit.refit(fit.start(drawing.planted))
        figures["ceiling"] = score(fit.answer(best))
    for solver in solvers:
        if solver == "model-fit":  # As its `solve` does, but keeping the parameters.
            found, seconds = timed(fit.search, Deadline(SECONDS))
            answer = fit.answer(found)
        else:
            solve = import_module(f"scipro_baselines.{solver}").solve
            answer, seconds = timed(solve, folder, planned.type)
        figures |= {solver: score(answer), f"{solver} s": seconds}
        is_checked = with_ceiling and solver in refitted and all(answer.values())
        if is_checked and figures[solver] < figures["ceiling"] - WRONG:
            settled, deviance = fit.refit(found if solver == "model-fit" else fit.lifted(answer))
            if score(fit.answer(settled)) < figures["ceiling"] - WRONG:
                figures[f"{solver} excess"] = deviance - least
    return figures


def targets(measured):
    """Whether each target is met, of those that the measured questions bear on."""

    def values(name, rungs=range(1, 9)):
        return [row[name] for planned, row in measured if name in row and planned.rung in rungs]

    def by_question(name):
        groups = defaultdict(list)
        for planned, row in measured:
            if name in row:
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
    parser.add_argument("--refit", default="classic,model-fit", help="whose wrong answers to refit")
    parser.add_argument("--no-ceiling", action="store_true", help="the solvers' scores alone")
    flags = parser.parse_args()

    def listed(text, read=str):
        return tuple(read(item) for item in text.split(",") if item)

    selection = Selection(
        SUITE, listed(flags.questions), seeds=listed(flags.seed, int), rungs=listed(flags.rung, int)
    )
    measured = []
    for planned in plan_suite(selection):
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(
                planned,
                listed(flags.solvers),
                Path(folder),
                with_ceiling=not flags.no_ceiling,
                refitted=listed(flags.refit),
            )
        measured.append((planned, figures))
        cells = ", ".join(f"{name} {value:.2f}" for name, value in figures.items())
        print(f"{planned.id}, seed {planned.seed}: {cells}", flush=True)
    verdicts = targets(measured)
    for target, met in verdicts.items():
        print(f"{'met   ' if met else 'MISSED'}  {target}")
    raise SystemExit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
