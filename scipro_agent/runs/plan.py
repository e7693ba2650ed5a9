"""Which attempts a run must do, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipro_agent.errors import UsageError
from scipro_agent.runs.configs import SolverConfig
from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.runs.store.writer import Store
from scipro_agent.scoring.truth import Truth
from scipro_agent.solvers.programs import FunctionSolver
from scipro_agent.solvers.protocol import is_outside
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.selection import Selection, is_secret


class Job(NamedTuple):
    config: SolverConfig
    key: AttemptKey


@dataclass(frozen=True)
class Exactly(Selection):
    """The questions of one run and no others, for its report."""

    labels: frozenset[Label] = frozenset()

    def matches(self, label: Label) -> bool:
        return label in self.labels


@dataclass
class WithheldTruth:
    """A problem's truth in each of its places, kept off the disk until it is answered."""

    places: dict[Label, Truth]
    awaited: set[AttemptKey]
    is_answered: bool
    """By one of those whom it is kept from."""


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
    """The most bytes in any one question's files."""
    withheld: dict[str, WithheldTruth]

    def selects(self, job: Job) -> bool:
        return job.key.problem in self.problems and job.key.repeat < job.config.repeats


def make_plan(questions: Iterable[Question], configs: Sequence[SolverConfig], store: Store) -> Plan:
    check_servers(configs, store)
    done = already_done(configs, store)
    labels: set[Label] = set()
    problems: set[str] = set()
    withheld: dict[str, WithheldTruth] = {}
    superseding = largest = 0
    with store.transaction():
        for question in questions:
            key = question.problem.key
            check_modes(configs, question.problem)
            kept_from = {a for c in configs if _could_peek(c, question) for a in c.attempts(key)}
            if awaited := kept_from - done:
                secret = withheld.setdefault(key, WithheldTruth({}, awaited, awaited != kept_from))
                secret.places[question.label] = question.truth
            superseding += store.add_question(question, withhold=bool(awaited))
            labels.add(question.label)
            problems.add(key)
            largest = max(largest, sum(map(len, question.problem.contents.values())))
        if not problems:
            raise UsageError("There are no questions to run.")
        for config in configs:
            store.add_solver(config.solver.name, config.solver.mode, config.solver.settings)
    selected = [Job(c, key) for problem in problems for c in configs for key in c.attempts(problem)]
    jobs = _in_order([job for job in selected if job.key not in done], configs, store)
    return Plan(
        configs=configs,
        selection=Exactly(labels=frozenset(labels)),
        problems=frozenset(problems),
        jobs=jobs,
        done_before=len(selected) - len(jobs),
        superseding=superseding,
        largest=largest,
        withheld=withheld,
    )


def already_done(configs: Sequence[SolverConfig], store: StoreReader) -> set[AttemptKey]:
    kept = [config for config in configs if not isinstance(config.solver, FunctionSolver)]
    return {key for config in kept for key in store.scored(config.key)}


def check_servers(configs: Sequence[SolverConfig], store: StoreReader) -> None:
    """Refuse a stored model's name at another server, which may well be another checkpoint."""
    for config in configs:
        if config.same_model or not config.pays:
            continue
        known = store.servers(config.solver.name, config.solver.settings.get("label"))
        if known and config.server not in known:
            was, now = (url or "its usual server" for url in (min(known), config.server))
            raise UsageError(
                f"The store knows {config.title} from {was}, and this run would ask {now}. If "
                "that is another model or checkpoint, name it apart with --label NAME. If it is "
                "the same, say so with --same-model."
            )


def check_modes(configs: Sequence[SolverConfig], problem: Problem) -> None:
    if problem.is_named and any(config.solver.mode == "image" for config in configs):
        raise UsageError(
            f"--mode image plots tables and curves, and {problem.id} has files of other kinds. "
            "Use --mode sandbox, where --images shows a model the plots that it draws."
        )


def _could_peek(config: SolverConfig, question: Question) -> bool:
    is_guarded = is_secret(question.label.seed) and config.solver.mode != "baseline"
    return is_guarded or is_outside(config.solver)


def _in_order(jobs: list[Job], configs: Sequence[SolverConfig], store: Store) -> list[Job]:
    # A problem's key is a hash, so this order is shuffled, yet a resumed run goes on in it.
    # The sort is stable: each question's solvers stay side by side.
    jobs.sort(key=lambda job: (job.key.repeat, job.key.problem))
    # Paid work is finished first. Attempts that fail every time must not keep the others waiting.
    rank = defaultdict(int, store.failures())
    rank.update({key: -1 for config in configs for key in store.under_way(config.key)})
    return sorted(jobs, key=lambda job: rank[job.key])
