"""The record of an attempt: its steps, as they are saved one by one, and how it ended."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from scipro_agent.providers.protocol import Reply
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Answer

REVISION = 2
"""Of our prompts and loop. Raise it with any change that a model could notice."""

Mode = Literal["text", "image", "sandbox", "baseline"]
Status = Literal["answered", "no_answer", "too_long", "error"]
SCORED: tuple[Status, ...] = ("answered", "no_answer")

Cause = Literal[
    # The solver's own doing:
    "answered",
    "unreadable",
    "turn_limit",
    "time_limit",
    "token_limit",
    "context_full",
    "refusal",
    "slips",
    "sandbox_killed",
    "raised",
    # Not its doing:
    "too_long",
    "stopped",
    "server_fault",
    "sandbox_fault",
    "machine_fault",
    "harness_fault",
]


@dataclass(frozen=True)
class PromptStep:
    """What the solver was told. An attempt that starts afresh starts with another."""

    prompt: str
    """Without its tables or pictures, which follow from the problem."""
    had_tables: bool = False
    tool_description: str | None = None
    system: str = ""
    revision: int = REVISION


@dataclass(frozen=True)
class ReplyStep:
    reply: Reply
    seconds: float = 0.0
    model: str = ""
    """Whom a user's agent asked. It and the next two are empty for our own loop."""
    request: str = ""
    """The last message that the agent sent."""
    digest: str = ""
    """Of the whole request, by which a resumed agent finds the reply again."""


@dataclass(frozen=True)
class CellStep:
    cell: Cell
    digest: str = ""
    """Of its code and that of all cells before it."""
    answer_file: str | None = None
    """What answer.json held afterwards, if that changed: "" if it was removed."""
    is_script: bool = False
    """The cell is ours, and calls a script's `solve`."""
    thumbnails: tuple[bytes, ...] = field(default=(), compare=False, repr=False)
    """Of its plots. The store adds them."""


@dataclass(frozen=True)
class NoticeStep:
    """What our loop told the model, such as that one turn is left."""

    text: str


@dataclass(frozen=True)
class SubmissionStep:
    """The answer that an outside agent or a solver on the host gave, as text."""

    text: str
    seconds: float = 0.0
    """The time of a solver on the host."""


@dataclass(frozen=True)
class ResumeStep:
    """The attempt went on from here in another run, or in another sandbox."""


@dataclass(frozen=True)
class VoidStep:
    """The steps so far are not to be resumed."""

    reason: str


Step = PromptStep | ReplyStep | CellStep | NoticeStep | SubmissionStep | ResumeStep | VoidStep


@dataclass
class Turn:
    """A reply and the cells that followed it. Cells before any reply make a turn without one."""

    reply: Reply | None = None
    seconds: float = 0.0
    cells: list[Cell] = field(default_factory=list)
    """In our own loop, one for each call that was run, in order."""
    notice: str = ""
    model: str = ""
    request: str = ""


class Transcript:
    """An attempt's steps since its latest start. They are only ever added to."""

    def __init__(
        self, steps: Iterable[Step] = (), save: Callable[[Step], None] = lambda step: None
    ) -> None:
        self.steps = list(steps)
        self._save = save

    def add(self, step: Step) -> None:
        """Returns once the step is saved."""
        self._save(step)
        if isinstance(step, PromptStep):
            self.steps.clear()
        self.steps.append(step)

    def begin(self, opening: PromptStep) -> None:
        """Go on from the saved steps if they opened in the same way, and otherwise start afresh."""
        if self.steps[:1] != [opening] or not self.can_resume:
            self.add(opening)

    @property
    def can_resume(self) -> bool:
        return bool(self.steps) and not isinstance(self.steps[-1], VoidStep)

    @property
    def opening(self) -> PromptStep:
        first = next(iter(self.steps), None)
        return first if isinstance(first, PromptStep) else PromptStep("")

    @property
    def prompt(self) -> str:
        return self.opening.prompt

    @property
    def had_tables(self) -> bool:
        return self.opening.had_tables

    @property
    def tool_description(self) -> str | None:
        return self.opening.tool_description

    @property
    def turns(self) -> list[Turn]:
        turns = [Turn()]
        for step in self.steps:
            match step:
                case ReplyStep(reply, seconds, model, request):
                    turns.append(Turn(reply, seconds, model=model, request=request))
                case CellStep(cell):
                    turns[-1].cells.append(cell)
                case NoticeStep(text):
                    turns[-1].notice = f"{turns[-1].notice}\n\n{text}".strip()
        return [turn for turn in turns if turn.reply or turn.cells]

    @property
    def cells(self) -> list[Cell]:
        return [step.cell for step in self.steps if isinstance(step, CellStep)]

    @property
    def replies(self) -> list[Reply]:
        return [step.reply for step in self.steps if isinstance(step, ReplyStep)]

    @property
    def submission(self) -> str | None:
        given = [step.text for step in self.steps if isinstance(step, SubmissionStep)]
        return given[-1] if given else None

    @property
    def answer_file(self) -> str:
        """What answer.json held after the last cell."""
        held = [step.answer_file for step in self.steps if isinstance(step, CellStep)]
        return next((text for text in reversed(held) if text is not None), "")

    @property
    def is_script(self) -> bool:
        return any(isinstance(step, CellStep) and step.is_script for step in self.steps)

    @property
    def resumed(self) -> bool:
        return ResumeStep() in self.steps

    @property
    def slips(self) -> int:
        return sum(map(is_slip, self.replies))

    @property
    def seconds(self) -> float:
        """The time of its replies and cells, without any back-off or wait for a sandbox."""
        timed = (s.seconds for s in self.steps if isinstance(s, ReplyStep | SubmissionStep))
        return sum(timed) + sum(cell.seconds for cell in self.cells)


def is_slip(reply: Reply) -> bool:
    """Whether a reply came to nothing in a way that the server's parser may have caused."""
    return bool(reply.slip or (reply.calls and all(call.fault for call in reply.calls)))


@dataclass(frozen=True)
class Outcome:
    """How an attempt ended."""

    status: Status
    cause: Cause
    answer: Answer | None = None
    reason: str = ""
    fatal: bool = False
    """Every further attempt would fail in the same way, so the run must stop."""
    traceback: str = ""
    """Of a fault in our own code, or of an exception in the user's."""
    isolation: str = "none"
    """The sandbox's back end, or "outside" for an agent whose own code ran on the host."""
    speed: float | None = None
    """Of the machine that ran its cells."""
