"""How often the 95% intervals hold the truth, for simulated solvers whose true scores are known.

A solver's error on a question has a size that depends on the type, the seed and the noise. Most of
the error is shared by a type's five noise levels, which is what makes them a cluster.
"""

import numpy as np

from scipro_agent.scoring.statistics import Design, mean_difference, mean_score

LEVELS = 5
# The mean and the spread over types of the log of the error, in units of γ.
SOLVERS = {"weak": (3.0, 1.0), "text": (2.2, 1.0), "middling": (0.5, 1.5), "strong": (-1.8, 1.3)}
_TRUTH_DRAWS = 30_000
_TRIALS_FOR_EACH_SUITE = 100


def coverage(solver, types, seeds, trials, *, clustered=True):
    """The share of intervals that hold the true score, and the true gain over the text solver.

    With one seed, the truth is the mean over all possible types. With more, it is the mean over
    all possible seeds of the types at hand.
    """
    random = np.random.default_rng([types, seeds, list(SOLVERS).index(solver)])
    clusters = np.arange(types * seeds * LEVELS) // (LEVELS if clustered else 1)
    design = Design(clusters, clusters % types if seeds > 1 else clusters)
    truths = [
        _scores(random, sizes, 1).mean() for sizes in _types(random, solver, 5 * _TRUTH_DRAWS)
    ]
    hits = np.zeros(2)
    for trial in range(trials):
        if seeds == 1:
            suite = _types(random, solver, types)
        elif trial % _TRIALS_FOR_EACH_SUITE == 0:
            suite = _types(random, solver, types)
            truths = [_scores(random, sizes, _TRUTH_DRAWS // types).mean() for sizes in suite]
        own, text = (_scores(random, sizes, seeds) for sizes in suite)
        score, gain = mean_score(own, design), mean_difference(own, text, design)
        hits += score.low <= truths[0] <= score.high, gain.low <= truths[0] - truths[1] <= gain.high
    return tuple(hits / trials)


def _types(random, solver, count):
    """Each type's log error for this solver and for the text solver. Hard types are so for both."""
    shared, apart = random.standard_normal((2, count))
    (mean, spread), (text_mean, text_spread) = SOLVERS[solver], SOLVERS["text"]
    return mean + spread * shared, text_mean + text_spread * (shared + np.sqrt(3) * apart) / 2


def _scores(random, log_errors, seeds):
    shape = seeds, len(log_errors), 1
    size = np.exp(log_errors[:, None] + np.linspace(0, 1.2, LEVELS) + random.normal(0, 0.5, shape))
    error = random.normal(0, 0.6**0.5, shape) + random.normal(0, 0.4**0.5, size.shape)
    return (1 / (1 + (size * error) ** 2)).ravel()
