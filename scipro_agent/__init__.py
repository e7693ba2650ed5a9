"""SciPro Arena with a Jupyter sandbox. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.version import VERSION as __version__  # noqa: N811

__all__ = [
    "Agent",
    "Environment",
    "Estimate",
    "InfrastructureError",
    "Question",
    "Run",
    "UsageError",
    "__version__",
    "estimate",
    "load_questions",
    "make_question",
    "results",
    "run",
    "score",
    "training_rows",
]

if TYPE_CHECKING:
    from scipro_agent.api import Run, estimate, load_questions, results, run, score
    from scipro_agent.integrations.training import Environment, training_rows
    from scipro_agent.making import make_question
    from scipro_agent.runs.estimate import Estimate
    from scipro_agent.solvers.agent import Agent
    from scipro_agent.suites.question import Question
else:
    _MODULES = {
        "make_question": "making",
        "Environment": "integrations.training",
        "training_rows": "integrations.training",
    }

    # Loaded on first use, so that `scipro-agent --help` does not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"scipro_agent.{_MODULES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return __all__
