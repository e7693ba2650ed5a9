"""Progress on stderr: a live table or bar on a terminal, plain lines anywhere else."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TypeVar

from rich.console import Console, Group
from rich.live import Live
from rich.progress import track
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from scipro_agent.runs.tally import SolverTally, Tally
from scipro_agent.terminal import printable

SECONDS_BETWEEN_LINES = 10.0

Item = TypeVar("Item")


class Display:
    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._console = Console(stderr=True, force_jupyter=False)

    def say(self, message: str) -> None:
        if self._quiet:
            return
        # A terminal that has gone away must not take a paid run with it.
        with suppress(OSError):
            if self._console.is_terminal:
                self._console.print(Text(printable(message)))
            else:
                print(printable(message), file=sys.stderr, flush=True)

    @contextmanager
    def follow(self, tally: Tally) -> Iterator[None]:
        live = self._console.is_interactive and not self._quiet
        with self._live(tally) if live else self._lines(tally):
            yield
        self.say(f"Ended after {_clock(tally.elapsed)}. {_standing(tally)}".strip())

    def _live(self, tally: Tally) -> Live:
        return Live(console=self._console, get_renderable=lambda: _screen(tally), transient=True)

    @contextmanager
    def _lines(self, tally: Tally) -> Iterator[None]:
        def speak() -> None:
            while not ended.wait(SECONDS_BETWEEN_LINES):
                parts = [
                    f"{line.name} {line.mode} {line.ended}/{line.total} score {_score(line)}"
                    for line in tally.lines.values()
                ]
                self.say(f"[{_clock(tally.elapsed)}] {'; '.join(parts)}. {_outlook(tally)}")

        ended = threading.Event()
        threading.Thread(target=speak, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def counted(items: Iterable[Item], what: str, total: int) -> Iterator[Item]:
    """The items of a long loop, which says how far it is."""
    console = Console(stderr=True, force_jupyter=False)
    if console.is_interactive:
        yield from track(items, what, total, console=console, transient=True)
        return
    spoke = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - spoke >= SECONDS_BETWEEN_LINES:
            Display().say(f"{what}: {done:,} of {total:,}")
            spoke = time.monotonic()
        yield item


def _screen(tally: Tally) -> Group:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Model", overflow="ellipsis", no_wrap=True, max_width=28)
    table.add_column("Mode", no_wrap=True)
    table.add_column("")
    for heading in ("Done", "Score", "Unscored"):
        table.add_column(heading, justify="right", no_wrap=True)
    for line in tally.lines.values():
        table.add_row(
            Text(printable(line.name)),
            line.mode,
            ProgressBar(line.total, line.ended, width=12),
            f"{line.ended}/{line.total}",
            _score(line),
            Text(str(line.unscored), style="red" if line.unscored else "dim"),
        )
    footer = [f"{_clock(tally.elapsed)} so far. {_outlook(tally)}"]
    if tally.last_retry:
        footer.append(f"Last retry: {' '.join(tally.last_retry.split())[:66]}")
    return Group(table, Text(printable("\n".join(footer))))


def _score(line: SolverTally) -> str:
    return f"{line.points / line.scored:.2f}" if line.scored else "–"


def _outlook(tally: Tally) -> str:
    if tally.waiting_for:
        return f"{_standing(tally)} Waiting for {tally.waiting_for}."
    left = tally.seconds_left
    return (_standing(tally) + ("" if left is None else f" About {_clock(left)} left.")).strip()


def _standing(tally: Tally) -> str:
    budget = tally.budget
    if not budget.has_accounts:
        return ""
    spend = f"Spent ${budget.spent:,.2f}" + ("" if budget.cap is None else f" of ${budget.cap:g}")
    if unknown := budget.unknown_requests:
        spend = f"{spend}, and more on {unknown:,} requests" if budget.spent else "Spend unknown"
    return f"{spend}. Retries: {tally.retries}."


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
