"""`compare` on simulated solvers: its false alarms, and the power that `--detect` promises.

    python benchmarks/compare.py [--trials 1000]

A simulated solver's score on a question has parts for the type, the seed, the noise level and the
attempt. A like solver differs only by chance; a worse one loses a share of every score.
"""

from types import SimpleNamespace

import numpy as np
from support import conclude, parser

from scipro_agent.reports.comparison import Comparison, run_sizes
from scipro_agent.reports.sections import Section, SectionKey, SolverScores
from scipro_agent.runs.store.records import Spend
from scipro_agent.scoring.statistics import question_means
from scipro_agent.suites.question import Label

LEVELS = 5
MODEL = SimpleNamespace(is_model=True)


def comparison(random, skills, seeds, repeats=1, loss=0.0):
    shape = len(skills), seeds, LEVELS
    odds = skills[:, None, None] + random.normal(0, 0.7, (*shape[:2], 1)) - np.arange(LEVELS) / 2
    labels = [Label("", "", str(t), level, seed) for t, seed, level in np.ndindex(shape)]
    places = np.repeat(np.arange(len(labels)), repeats)

    def side(kept):
        luck = random.normal(0, repeats == 1, (*shape[:2], 1, 1)) + random.normal(
            0, 1.5, (*shape, repeats)
        )
        scores = (kept / (1 + np.exp(-odds[..., None] - luck))).ravel()
        means = question_means(places, scores, len(labels))
        return SolverScores(MODEL, [], places, scores, [], means, means, Spend())

    questions = [SimpleNamespace(label=label) for label in labels]
    return Comparison(
        Section(SectionKey("", None, None, False), questions, 0, []), side(1), side(1 - loss)
    )


def main():
    options = parser(__doc__, any_backend=False)
    options.add_argument("--trials", type=int, default=1000)
    trials, random, targets = options.parse_args().trials, np.random.default_rng(0), {}
    for types, seeds, repeats in [(27, 1, 1), (27, 5, 1), (3, 5, 1), (1, 1, 10)]:
        skills = random.normal(1, 1.5, types)
        verdicts = [comparison(random, skills, seeds, repeats).verdict(0) for _ in range(trials)]
        share = verdicts.count("worse") / trials
        design = f"{types} types, {seeds} seeds, {repeats} repeats"
        targets[f"{design}: a like solver is called worse {share:.1%} of the time"] = share <= 0.05
    for types, pilot_seeds, change in [(27, 1, 0.03), (27, 3, 0.03), (5, 3, 0.05)]:
        skills = random.normal(1, 1.5, types)
        loss = change / comparison(random, skills, 200).old.scores.mean()
        found, sizes = 0, []
        for _ in range(trials // 2):
            (size,) = run_sizes(comparison(random, skills, pilot_seeds, loss=loss), change)
            sizes.append(size.seeds)
            found += comparison(random, skills, size.seeds, loss=loss).verdict(0) == "worse"
        power = found / len(sizes)
        design = f"{types} types, a pilot of {pilot_seeds} seeds, a change of {change}"
        targets[f"{design}: {np.median(sizes):g} seeds find it {power:.0%} of the time"] = (
            power >= 0.77
        )
    conclude(targets)


if __name__ == "__main__":
    main()
