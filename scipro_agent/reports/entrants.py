"""The rows of a report: which solvers are one, what each is called, and which make a pair."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from scipro_agent.runs.store.records import StoredSolver

GUESS = "baseline/guess"
CLASSIC = "baseline/classic"
MODEL_SETTINGS = ("effort", "max_tokens", "extra")
_NOT_MODELS = ("baseline/", "script/", "function/")


@dataclass(frozen=True, eq=False)
class Entrant:
    """One solver, or one baseline wherever it ran."""

    name: str
    mode: str
    variant: str
    """The settings that tell it from others of its name."""
    solvers: tuple[StoredSolver, ...]

    @property
    def title(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.solvers[0].settings

    @property
    def is_model(self) -> bool:
        return not self.name.startswith(_NOT_MODELS)

    @property
    def is_baseline(self) -> bool:
        return self.name.startswith("baseline/")

    @property
    def can_be_named(self) -> bool:
        """Whether --model can name it."""
        return not self.name.startswith("function/")

    def is_control_for(self, other: "Entrant") -> bool:
        """Whether this is `other`'s model with the same settings, but without the interpreter."""
        return (self.name, self.mode, other.mode) == (other.name, "text", "sandbox") and all(
            self.settings.get(name) == other.settings.get(name) for name in MODEL_SETTINGS
        )


def entrants_by_solver(solvers: Iterable[StoredSolver]) -> dict[str, Entrant]:
    names: dict[str, dict[object, list[StoredSolver]]] = defaultdict(lambda: defaultdict(list))
    for solver in sorted(solvers, key=lambda solver: solver.mode):  # The host's comes first.
        baseline = solver.name.startswith("baseline/")
        names[solver.name][solver.settings.get("source") if baseline else solver.key].append(solver)
    entrants: dict[str, Entrant] = {}
    for name, groups in names.items():
        namesakes = [group[0] for group in groups.values()]
        for group in groups.values():
            entrant = Entrant(name, group[0].mode, _variant(group[0], namesakes), tuple(group))
            entrants |= {solver.key: entrant for solver in group}
    return entrants


def _variant(solver: StoredSolver, namesakes: list[StoredSolver]) -> str:
    def differs(name: str, value: object) -> bool:
        # That text mode has no turn limit is no difference worth naming.
        everywhere = name.partition(".")[0] in (*MODEL_SETTINGS, "source")
        rivals = [other for other in namesakes if everywhere or other.mode == solver.mode]
        return any(flattened(other.settings).get(name) != value for other in rivals)

    settings = flattened(solver.settings).items()
    return ", ".join(setting_text(name, value) for name, value in settings if differs(name, value))


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`{"limits": {"cpus": 1}}` as `{"limits.cpus": 1}`."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            flat |= {f"{name}.{inner}": item for inner, item in flattened(value).items()}
        else:
            flat[name] = value
    return flat


def setting_text(name: str, value: object) -> str:
    name = name.removeprefix("limits.").removeprefix("packages.")
    if value is True:
        return name
    if name == "source":
        return f"source={str(value)[:8]}"
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"{name}={text}"
