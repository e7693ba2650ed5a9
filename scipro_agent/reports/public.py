"""Records without what must not be published, so that no format can let it slip."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from scipro_agent.reports.solvers import digest, value_text
from scipro_agent.runs.secret_seeds import commitment
from scipro_agent.runs.store.records import Records, StoredQuestion, StoredRun, StoredSolver
from scipro_agent.suites.selection import BUILT_IN_SUITES, FIRST_SECRET_SEED

_FREE_TEXT = ("system", "extra")
_HARMLESS_DETAILS = ("sandbox", "repeats")


def publishable(records: Records) -> Records:
    """With no seed, address, path or message. Each format then leaves out single attempts."""
    seeds = sorted({q.label.seed for q in records.questions if q.label.seed is not None})
    hidden = {seed: FIRST_SECRET_SEED + number for number, seed in enumerate(seeds)}
    folders = sorted({q.label.suite for q in records.questions}.difference(BUILT_IN_SUITES))
    suites = {folder: f"own questions {number}" for number, folder in enumerate(folders, 1)}
    solvers = {solver: _solver(solver, records.solvers) for solver in records.solvers}
    runs = {run: _run(run) for run in {attempt.run for attempt in records.attempts}}

    def question(stored: StoredQuestion) -> StoredQuestion:
        suite, seed = suites.get(stored.label.suite, stored.suite), stored.label.seed
        seed = None if seed is None else hidden[seed]
        return replace(stored, label=replace(stored.label, suite=suite, seed=seed), suite=suite)

    return replace(
        records,
        questions=list(map(question, records.questions)),
        unselected=[],
        solvers=list(solvers.values()),
        attempts=[
            # A reason may quote an answer or a server's address.
            a._replace(solver=solvers[a.solver], run=runs[a.run], reason=a.cause.replace("_", " "))
            for a in records.attempts
        ],
        unfinished=[each._replace(solver=solvers[each.solver]) for each in records.unfinished],
        commitment=commitment(seeds).digest,
    )


def _solver(solver: StoredSolver, everyone: list[StoredSolver]) -> StoredSolver:
    settings: dict[str, Any] = {
        name: digest(value_text(value)) if name in _FREE_TEXT else value
        for name, value in solver.settings.items()
    }
    prefix, _, model = solver.name.partition("/")
    if prefix in ("script", "agent") or model.startswith(("/", "~", ".")) or model.count("/") > 1:
        model = PurePosixPath(model).name
    servers = sorted({other.servers for other in everyone if other.key == solver.key})
    apart = f"server {servers.index(solver.servers) + 1}" if len(servers) > 1 else ""
    name = f"{prefix}/{model}"
    return StoredSolver(solver.key, name, solver.mode, settings, solver.store_name or apart)


def _run(run: StoredRun) -> StoredRun:
    details = {name: run.details[name] for name in _HARMLESS_DETAILS if name in run.details}
    return StoredRun(Path(), run.started, run.version, details)
