"""The record of one cell while it runs, and what the model is told about it."""

import signal
import time
from typing import Any

from . import wire
from .output import Excerpt, share

OUT_OF_MEMORY = "ran out of memory"
STARVED = 212
"""The exit status of a kernel that gave up at its rlimit."""
_LOST = "The kernel was restarted: variables and imports are gone, files remain."


class Stopwatch:
    """Counts only the time in which the cell is allowed to run."""

    def __init__(self) -> None:
        self._counted = 0.0
        self._since: float | None = time.monotonic()

    @property
    def running(self) -> bool:
        return self._since is not None

    def read(self) -> float:
        return self._counted + (0.0 if self._since is None else time.monotonic() - self._since)

    def switch(self, *, running: bool) -> None:
        self._counted = self.read()
        self._since = time.monotonic() if running else None


class CellRecord:
    def __init__(self, request_id: str, limit: int) -> None:
        self.prints = Excerpt(limit)
        self.clock = Stopwatch()
        self.finished = False
        self.outcome = "ok"
        self._request_id = request_id
        self._limit = limit
        self._result = ""
        self._images: list[str] = []
        self._plots = 0
        self._data: str | None = None
        self._notes: list[str] = []

    def take(self, message: dict[str, Any]) -> None:
        if message["parent_header"].get("msg_id") != self._request_id:
            return
        content = message["content"]
        match message["msg_type"]:
            case "status":
                self.finished |= content["execution_state"] == "idle"
            case "execute_result":
                self._result = content["data"].get("text/plain", "")
            case "error":
                self._result = "\n".join(content["traceback"])
                self.outcome = "raised"
            case "display_data" if "image/png" in content["data"]:
                self._plots += 1
                if self._plots <= wire.IMAGES_PER_CELL:
                    self._images.append(content["data"]["image/png"])
            case "display_data":
                self._data = content["data"].get("application/json", self._data)

    def interrupted(self, timeout: float) -> None:
        self.outcome = "interrupted"
        self._notes.append(f"Interrupted at the time limit of {timeout:g} s. Variables are kept.")

    def stuck(self, timeout: float) -> None:
        self.outcome = "restarted"
        self._notes.append(f"Past the time limit of {timeout:g} s and not interruptible. {_LOST}")

    def died(self, cause: str) -> None:
        self.outcome = "restarted"
        self._notes.append(f"The kernel {cause}. {_LOST}")

    def died_before(self, cause: str) -> None:
        self.outcome = "restarted"
        self._notes.insert(0, f"Before this cell ran, the kernel {cause}. {_LOST}")

    def reply(self) -> dict[str, Any]:
        self.prints.add_bytes(b"", final=True)
        text = share(self._limit, self.prints, self._result)
        notes = [*self._plot_notes(), *self._notes]
        lines = [text] if text.strip() else []
        return {
            "output": "\n".join(lines + [f"[{note}]" for note in notes]) or "[No output.]",
            "outcome": self.outcome,
            "seconds": self.clock.read(),
            "images": self._images,
            "data": self._data,
        }

    def _plot_notes(self) -> list[str]:
        if self._plots > wire.IMAGES_PER_CELL:
            return [f"{self._plots} plots drawn; only the first {wire.IMAGES_PER_CELL} are kept."]
        return [f"{self._plots} plot{'s' * (self._plots > 1)} drawn."] if self._plots else []


def cause_of_death(status: int, *, out_of_memory: bool) -> str:
    if out_of_memory or status == STARVED:
        return OUT_OF_MEMORY
    if status >= 0:
        return f"exited with status {status}"
    return f"died of signal {-status} ({signal.strsignal(-status)})"
