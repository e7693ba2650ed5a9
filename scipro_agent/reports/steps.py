"""A transcript as a flat run of steps, which the terminal, the page and a notebook each lay out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from scipro_agent.providers.protocol import Reply
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.transcript import Transcript, Turn

StepKind = Literal["prompt", "reasoning", "reply", "cell", "script", "unrun", "notice"]

_TABLES = "[The tables of the datasets followed here.]"
_STOPS = {
    "token_limit": "The reply stopped at the token limit.",
    "context_full": "The reply stopped because the context was full.",
    "refusal": "The model refused.",
}


@dataclass(frozen=True)
class Step:
    kind: StepKind
    title: str
    text: str
    cell: Cell | None = None


def steps_of(transcript: Transcript) -> Iterator[Step]:
    if transcript.prompt:
        tables = f"\n\n{_TABLES}" if transcript.had_tables else ""
        yield Step("prompt", "Prompt", transcript.prompt + tables)
    if transcript.tool_description:
        yield Step("prompt", "Tool: python", transcript.tool_description)
    for number, turn in enumerate(transcript.turns, start=1):
        if turn.reply:
            yield from _turn(f"Turn {number}", turn.reply, turn)
        else:
            yield from (Step("script", "Script", cell.code, cell) for cell in turn.cells)


def _turn(name: str, reply: Reply, turn: Turn) -> Iterator[Step]:
    if reply.reasoning:
        yield Step("reasoning", f"{name}: reasoning", reply.reasoning)
    if reply.text or not reply.calls:
        yield Step("reply", f"{name}: reply", reply.text or "[The reply was empty.]")
    cells = iter(turn.cells)
    for call in reply.calls:
        if call.fault:
            yield Step("unrun", f"{name}: a malformed call", call.code)
            yield Step("notice", "Harness", call.fault)
        elif cell := next(cells, None):
            yield Step("cell", f"{name}: code", cell.code, cell)
        else:
            yield Step("unrun", f"{name}: code with no result", call.code)
    if stop := _STOPS.get(reply.stop):
        yield Step("notice", "Provider", f"{stop} {reply.detail}".strip())
    if turn.notice:
        yield Step("notice", "Harness", turn.notice)


def output_title(cell: Cell) -> str:
    ending = {
        "ok": "",
        "raised": ", raised an error",
        "interrupted": ", interrupted",
        "restarted": ", kernel restarted",
    }[cell.outcome]
    return f"Output ({cell.seconds:.1f} s{ending})"


def clipped(text: str, most_lines: int, longest_line: int) -> str:
    """The head and the tail, with a mark wherever something is left out."""
    lines = text.split("\n")
    if len(lines) > most_lines + 1:
        tail = most_lines // 3
        mark = f"[… {len(lines) - most_lines:,} lines left out …]"
        lines[most_lines - tail : -tail] = [mark]
    return "\n".join(_clipped_line(line, longest_line) for line in lines)


def _clipped_line(line: str, longest: int) -> str:
    if len(line) <= longest + 40:
        return line
    tail = longest // 3
    mark = f" [… {len(line) - longest:,} characters left out …] "
    return line[: longest - tail] + mark + line[-tail:]
