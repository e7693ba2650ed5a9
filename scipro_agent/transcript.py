"""How an attempt went: its status, its answer, and what was said and run on the way."""

from dataclasses import dataclass, field
from typing import Literal

from scipro_agent.providers.protocol import Reply
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Answer

Mode = Literal["text", "sandbox", "baseline"]
Status = Literal["answered", "no_answer", "too_long", "error"]
SCORED: tuple[Status, ...] = ("answered", "no_answer")


@dataclass
class Turn:
    """A model's reply and the cells that it ran. A script's one turn has no reply."""

    reply: Reply | None = None
    seconds: float = 0.0
    """The model's own time, or that of a solver on the host. Cells keep their own."""
    cells: list[Cell] = field(default_factory=list)
    """One for each of the reply's well-formed calls, in order, until the attempt ended."""
    notice: str = ""
    """What the harness added to the last result, such as that one turn is left."""


@dataclass
class Transcript:
    """Filled in as the attempt goes, so that a failure keeps all that came before it."""

    prompt: str = ""
    """Without its tables, which the store keeps once for all attempts."""
    had_tables: bool = False
    tool_description: str | None = None
    turns: list[Turn] = field(default_factory=list)

    @property
    def cells(self) -> list[Cell]:
        return [cell for turn in self.turns for cell in turn.cells]

    @property
    def replies(self) -> list[Reply]:
        return [turn.reply for turn in self.turns if turn.reply]

    @property
    def seconds(self) -> float:
        """Time that counts against the limit: none of it spent in a queue or in back-off."""
        return sum(turn.seconds for turn in self.turns) + sum(cell.seconds for cell in self.cells)


@dataclass(frozen=True)
class Outcome:
    status: Status
    transcript: Transcript
    answer: Answer | None = None
    reason: str = ""
    fatal: bool = False
    """Every further attempt would fail in the same way, so the run must stop."""
