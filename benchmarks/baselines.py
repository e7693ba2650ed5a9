"""The scores and CPU time of the three baselines on `paper` and `lab`, as Markdown.

    python benchmarks/baselines.py [--seeds 0,1,2] [--jobs 1] [--questions 'A1,B*']

"Noiseless" is each type's lowest level, which in the lab suite is 1% of counting noise.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.solvers.invoke import invoke
from scipro_agent.solvers.programs import answer_in
from scipro_agent.suites.catalog import recipes
from scipro_agent.suites.drawing import draw_suite
from scipro_agent.suites.selection import Selection

SUITES = ("paper", "lab")
BASELINES = ("guess", "classic", "model-fit")
QUESTIONS = 135
TARGETS = {
    ("paper", "model-fit"): "all ≥ 0.80, noiseless ≥ 0.95, CPU ≤ 600 s",
    ("lab", "model-fit"): "all ≥ 0.70, CPU ≤ 600 s",
    ("paper", "classic"): "CPU ≤ 60 s",
    ("lab", "classic"): "CPU ≤ 60 s",
}


def attempt(baseline, question, folder):
    solve = import_module(f"scipro_baselines.{baseline.replace('-', '_')}").solve
    started = time.process_time()
    verdict = invoke(solve, folder, question.problem.type)
    seconds = time.process_time() - started
    try:
        score = question.truth.score(answer_in(verdict, question.problem), "standard")
    except NoAnswer as reason:
        label = question.label
        print(f"{baseline}, {label.suite} {label.seed} {label.id}: {reason}", file=sys.stderr)
        return {"score": 0.0, "seconds": seconds, "failed": True}
    return {"score": score, "seconds": seconds, "failed": False}


def attempts_on(selection):
    """Every baseline on the noise levels of one type."""
    questions, rows = list(draw_suite(selection)), []
    lowest = min(question.label.noise for question in questions)
    for question in questions:
        label = question.label
        facts = {"suite": label.suite, "type": label.type, "tier": label.tier}
        facts["noiseless"] = label.noise == lowest
        with TemporaryDirectory() as folder:
            for name, content in question.problem.contents.items():
                Path(folder, name).write_bytes(content)
            for baseline in BASELINES:
                rows.append(
                    facts | {"baseline": baseline} | attempt(baseline, question, Path(folder))
                )
    return rows


def mean(attempts):
    return f"{attempts.score.mean():.2f}" if len(attempts) else "–"


def by_tier(attempts):
    scores = ["All", "Noiseless", "Tier I", "Tier II", "Tier III"]
    yield ["Suite", "Baseline", *scores, "No answer", f"CPU s per {QUESTIONS}"]
    for (suite, baseline), own in attempts.groupby(["suite", "baseline"], sort=False):
        parts = [own, own[own.noiseless], *(own[own.tier == tier] for tier in (1, 2, 3))]
        failures, seconds = f"{own.failed.sum()} of {len(own)}", QUESTIONS * own.seconds.mean()
        yield [f"`{suite}`", f"`{baseline}`", *map(mean, parts), failures, f"{seconds:.0f}"]


def by_type(attempts):
    yield ["Type", *(f"`{baseline}`" for baseline in BASELINES)]
    for name, of_type in attempts.groupby("type", sort=False):
        parts = (of_type[of_type.baseline == baseline] for baseline in BASELINES)
        yield [name, *(f"{mean(own)} / {mean(own[own.noiseless])}" for own in parts)]


def print_table(title, header, *rows):
    print(f"{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", default="0", help="separated by commas (default: 0)")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    parser.add_argument("--questions", default="*", help="types, such as 'A1,B*'")
    parser.add_argument("--suite", choices=SUITES, help="only this one")
    flags = parser.parse_args()
    wanted = Selection(patterns=tuple(flags.questions.split(",")))
    types = [name for name in recipes() if wanted.names(name, name)]
    if not types:
        parser.error(f"no type matches {flags.questions!r}")
    suites = [flags.suite] if flags.suite else SUITES
    selections = [
        Selection(suite=suite, patterns=(name,), seeds=(int(seed),))
        for suite, seed, name in product(suites, flags.seeds.split(","), types)
    ]
    # One thread in each process, as in a run: idle threads would count as CPU time.
    os.environ |= {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")}
    with ProcessPoolExecutor(flags.jobs, get_context("spawn")) as pool:
        attempts = pd.DataFrame(row for rows in pool.map(attempts_on, selections) for row in rows)
    print_table(f"Seeds {flags.seeds}:", *by_tier(attempts))
    for suite, own in attempts.groupby("suite", sort=False):
        print_table(f"The `{suite}` suite by type (all / noiseless):", *by_type(own))
    for (suite, baseline), target in TARGETS.items():
        print(f"- Target for `{baseline}` on `{suite}`: {target}")


if __name__ == "__main__":
    main()
