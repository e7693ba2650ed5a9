"""What a solver may do in its sandbox, and how a model is told of it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from scipro_agent.sandboxes.packages import pinned_packages
from scipro_agent.sandboxes.protocol import Limits

_FOR_ANALYSIS = ("numpy", "scipy", "pandas", "matplotlib")


@dataclass(frozen=True)
class SandboxRules:
    max_turns: int = 30
    cell_timeout: float = 120.0
    time_limit: float = 3600.0
    images: bool = False
    inline_tables: bool = False
    limits: Limits = field(default_factory=Limits)

    def code_settings(self) -> dict[str, Any]:
        """The part of an attempt's key that bears on any code."""
        return {
            "cell_timeout": float(self.cell_timeout),
            "time_limit": float(self.time_limit),
            "limits": asdict(self.limits),
            "packages": pinned_packages(),
        }

    def model_settings(self) -> dict[str, Any]:
        """The part of an attempt's key that bears on a model with the tool."""
        flags = {name: True for name in ("images", "inline_tables") if getattr(self, name)}
        return self.code_settings() | {"max_turns": self.max_turns} | flags

    def tool_description(self) -> str:
        pins = pinned_packages()
        packages = ", ".join(f"{name} {pins[name]}" for name in _FOR_ANALYSIS)
        plots = "Plots that you show come back as images." if self.images else "You see no plots."
        return (
            "Run Python in a Jupyter kernel, whose working directory holds the data files. "
            "Variables last from call to call. You get what the code prints and the value of "
            f"its last expression, cut to {self.limits.output_characters:,} characters. {plots} "
            f"Installed: {packages}. There is no network. A call may run for "
            f"{self.cell_timeout:g} s on {self.limits.cpus} core with {self.limits.memory_mb} MB. "
            f"You have {self.max_turns} turns and {self.time_limit:g} s in all; "
            "a reply without a call is your final one."
        )
