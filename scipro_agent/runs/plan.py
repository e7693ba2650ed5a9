"""Which attempts a run must do, and in what order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipro_agent.errors import UsageError
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store.writer import Store
from scipro_agent.suites.question import Label, Question
from scipro_agent.suites.selection import Selection


class Job(NamedTuple):
    config: SolverConfig
    key: AttemptKey


@dataclass(frozen=True)
class Exactly(Selection):
    """The questions of one run and no others, for its report."""

    labels: frozenset[Label] = frozenset()

    def matches(self, label: Label) -> bool:
        return label in self.labels


@dataclass(frozen=True)
class Plan:
    """It holds keys alone. Questions wait in the store, so that memory stays flat."""

    configs: Sequence[SolverConfig]
    selection: Exactly
    problems: frozenset[str]
    jobs: list[Job]
    done_before: int
    superseding: int
    """How many questions changed since the store last saw them."""
    largest: int
    """The most characters in any one question's tables."""

    def selects(self, job: Job) -> bool:
        return job.key.problem in self.problems and job.key.repeat < job.config.repeats


def make_plan(questions: Iterable[Question], configs: Sequence[SolverConfig], store: Store) -> Plan:
    labels: set[Label] = set()
    problems: set[str] = set()
    superseding = largest = 0
    with store.transaction():
        for question in questions:
            superseding += store.add_question(question)
            labels.add(question.label)
            problems.add(question.problem.key)
            largest = max(largest, sum(map(len, question.problem.datasets.values())))
        if not problems:
            raise UsageError("There are no questions to run.")
        for config in configs:
            store.add_solver(config.solver.name, config.solver.mode, config.solver.settings)
    scored = {key for config in configs for key in store.scored(config.key)}
    selected = [Job(e, key) for problem in problems for e in configs for key in e.attempts(problem)]
    # A problem's key is a hash, so this order is shuffled, yet a resumed run goes on in it.
    # The sort is stable: each question's solvers stay side by side.
    selected.sort(key=lambda job: (job.key.repeat, job.key.problem))
    jobs = [job for job in selected if job.key not in scored]
    # Attempts that fail every time must not keep the others from their turn, run after run.
    failures = store.failures()
    jobs.sort(key=lambda job: failures.get(job.key, 0))
    return Plan(
        configs=configs,
        selection=Exactly(labels=frozenset(labels)),
        problems=frozenset(problems),
        jobs=jobs,
        done_before=len(selected) - len(jobs),
        superseding=superseding,
        largest=largest,
    )
