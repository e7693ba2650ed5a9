"""The blind guess's score by type: the benchmark's floor, and where an answer might leak.

    python benchmarks/guess.py [--seeds 20] [--suite paper]

The guess reads no intensities, so one noise level stands for all five.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipro_baselines.guess import solve

from scipro_agent.suites.drawing import draw_suite
from scipro_agent.suites.selection import Selection


def guess(problem):
    with tempfile.TemporaryDirectory() as name:
        for file, content in problem.files().items():
            Path(name, file).write_bytes(content)
        return solve(Path(name), problem.type)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--suite", choices=["paper", "lab"], default="paper")
    flags = parser.parse_args()
    scores = defaultdict(list)
    selection = Selection(suite=flags.suite, noise=(0,), seeds=tuple(range(flags.seeds)))
    for question in draw_suite(selection):
        answer = guess(question.problem)
        scores[question.label.type].append(
            [question.truth.score(answer, scoring) for scoring in ("standard", "authors")]
        )
    scores["all"] = np.mean(list(scores.values()), axis=0)
    print("type      standard        authors         (± the standard error over seeds)")
    for name, by_seed in scores.items():
        errors = np.std(by_seed, axis=0, ddof=1) / np.sqrt(flags.seeds)
        cells = map("{:.3f} ± {:.3f}".format, np.mean(by_seed, axis=0), errors)
        print(f"{name:10}" + "   ".join(cells))


if __name__ == "__main__":
    main()
