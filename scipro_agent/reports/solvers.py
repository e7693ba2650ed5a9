"""The rows of a report: which solvers are one, what each is called, and which --model names."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from scipro_agent.errors import UsageError
from scipro_agent.reports import wording
from scipro_agent.runs.store.records import Records, StoredSolver

GUESS = "baseline/guess"
CLASSIC = "baseline/classic"
MODES = ("text", "image", "sandbox", "baseline")
MODEL_SETTINGS = ("effort", "max_tokens", "extra", "system")
"""Those that a model has in every mode."""

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#44aa99", "#aa4499", "#664422"),
)
"""For models. From the colour-blind safe palettes of Okabe and Ito and of Tol."""

_LONGEST_VALUE = 40
_PRINTED_NAME = re.compile(
    rf"(?P<name>.*?)(?: \((?P<variant>.*)\))?(?: ?†)?(?:[,:] ?(?P<mode>{'|'.join(MODES)})†?)?", re.S
)


@dataclass(frozen=True, eq=False)
class ReportedSolver:
    """One row of a report: a solver, or a baseline wherever it ran."""

    stored: tuple[StoredSolver, ...]
    variant: str
    """What tells it from others of its name."""

    @property
    def spec(self) -> str:
        """What `run --model` was given."""
        return self.stored[0].name

    @property
    def name(self) -> str:
        return _name(self.stored[0])

    @cached_property
    def title(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def mode(self) -> str:
        return self.stored[0].mode

    @property
    def full_title(self) -> str:
        return self.title if self.is_baseline else f"{self.title}, {self.mode}"

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.stored[0].settings

    @property
    def is_baseline(self) -> bool:
        return self.spec.startswith("baseline/")

    @property
    def is_model(self) -> bool:
        """Whether a language model does the work, in our loop or in an agent's."""
        return not self.spec.startswith(("baseline/", "script/", "function/"))

    @property
    def is_agent(self) -> bool:
        """Whether it is a user's own scaffold or an MCP client, which we do not isolate."""
        return self.spec.startswith(("agent/", "mcp/"))

    @cached_property
    def model(self) -> str:
        """Equal for two solvers that are one model, on one server, with the same settings."""
        first = self.stored[0]
        own = [self.settings.get(name) for name in MODEL_SETTINGS]
        return json.dumps([self.spec, self.name, first.store_name, first.servers, own])

    @property
    def reading_order(self) -> tuple[object, ...]:
        """Baselines last, and a model's modes side by side."""
        return self.is_baseline, self.name, self.model, MODES.index(self.mode), self.variant

    def is_called(self, wanted: str) -> bool:
        """Whether this is a name that a report prints for it, or a pattern that fits one."""
        names = {self.title, self.name, self.spec, self.stored[0].store_name} - {""}
        names |= {without_provider(name) for name in names}

        def fits(pattern: str) -> bool:
            return pattern in names or any(fnmatchcase(name, pattern) for name in names)

        parts = _PRINTED_NAME.fullmatch(wanted.strip())
        assert parts
        # Another report, of other solvers, may have told it apart by other settings.
        asked = (parts["variant"] or "").split(", ")
        known = ", ".join(_traits(self.stored[0]).values()).split(", ")
        return fits(wanted) or (
            fits(parts["name"])
            and parts["mode"] in (None, self.mode)
            and set(asked) <= {*known, ""}
        )


def without_provider(title: str) -> str:
    """`openai/NAME` as `NAME`, as a narrow table has it."""
    return re.sub(r"^\S*/(?=\S)", "", title)


def reported_solvers(solvers: Iterable[StoredSolver]) -> dict[StoredSolver, ReportedSolver]:
    names: dict[str, dict[object, list[StoredSolver]]] = defaultdict(lambda: defaultdict(list))
    for solver in sorted(solvers, key=lambda solver: solver.mode):  # The host's comes first.
        is_baseline = solver.name.startswith("baseline/")
        names[_name(solver)][solver.settings.get("source") if is_baseline else solver] += [solver]
    found: dict[StoredSolver, ReportedSolver] = {}
    for groups in names.values():
        namesakes = [(group[0].mode, _traits(group[0])) for group in groups.values()]
        for group in groups.values():
            reported = ReportedSolver(tuple(group), _variant(group[0], namesakes))
            found |= dict.fromkeys(group, reported)
    return found


def _name(solver: StoredSolver) -> str:
    return str(solver.settings.get("label") or solver.name)


def _traits(solver: StoredSolver) -> dict[str, str]:
    """All that could tell a solver from another of its name, each as a title would put it."""
    settings = flattened(solver.settings)
    traits = {"store": solver.store_name, "unisolated": "unisolated" * solver.unisolated}
    if settings.pop("label", None):
        traits["model"] = solver.name
    if solver.servers and not solver.store_name:
        traits["server"] = "at " + " ".join(url.split("://")[-1] for url in solver.servers)
    settings.pop("isolated", None)
    traits |= {name: _setting_text(name, value) for name, value in settings.items()}
    return {name: text for name, text in traits.items() if text}


def _variant(solver: StoredSolver, namesakes: Sequence[tuple[str, dict[str, str]]]) -> str:
    def is_shown(name: str, text: str) -> bool:
        # That text mode has no turn limit is no difference worth naming.
        everywhere = name.partition(".")[0] in (*MODEL_SETTINGS, "source", "model", "server")
        rivals = [traits for mode, traits in namesakes if everywhere or mode == solver.mode]
        return name in ("store", "unisolated") or any(r.get(name) != text for r in rivals)

    return ", ".join(text for name, text in _traits(solver).items() if is_shown(name, text))


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`{"limits": {"cpus": 1}}` as `{"limits.cpus": 1}`."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            flat |= {f"{name}.{inner}": item for inner, item in flattened(value).items()}
        else:
            flat[name] = value
    return flat


def _setting_text(name: str, value: object) -> str:
    name = re.sub(r"^(limits|packages|extra_packages)\.", "", name)
    if value is True:
        return name
    text = value_text(value)
    if name == "source":
        text = text[:8]
    elif name == "system" or len(text) > _LONGEST_VALUE:
        text = digest(text)
    return f"{name}={text}"


def value_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def digest(text: str) -> str:
    """Six characters that stand for a text which is too long for a name."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:6]


def solvers_called(
    wanted: str, solvers: Iterable[ReportedSolver], flag: str = "--model"
) -> list[ReportedSolver]:
    """Those that fit a name, a pattern, or several with commas between. Raises if one fits none."""
    solvers = list(dict.fromkeys(solvers))
    if found := [solver for solver in solvers if solver.is_called(wanted)]:
        return found
    if len(parts := re.split(r",(?![^(]*\))", wanted)) > 1:
        return [solver for part in parts for solver in solvers_called(part.strip(), solvers, flag)]
    titles = wording.shortened("; ".join(sorted({solver.title for solver in solvers})), 600)
    raise UsageError(f"{flag} {wanted!r} names no solver here. There are: {titles or 'none'}.")


def only_solvers(records: Records, wanted: Sequence[str]) -> Records:
    """The work of the solvers that --model names. They keep the titles that they had among all."""
    if not wanted:
        return records
    solvers = reported_solvers(records.solvers).values()
    kept = {s for name in wanted for found in solvers_called(name, solvers) for s in found.stored}
    return replace(
        records,
        attempts=[attempt for attempt in records.attempts if attempt.solver in kept],
        unfinished=[attempt for attempt in records.unfinished if attempt.solver in kept],
    )
