"""The record of one cell while it runs, and what the model is told about it."""

import signal
import time
from collections.abc import Callable
from typing import Any

from . import wire
from .output import Prints
from .processes import Activity, activity

TICK_SECONDS = 0.05
OUT_OF_MEMORY = "ran out of memory"
STARVED = 212
"""The exit status of a kernel that gave up at its rlimit."""
_LOST = "The kernel was restarted: variables and imports are gone, files remain."


class CellClock:
    """Counts the time that a cell's code computes, sleeps or blocks, and no wait for the machine.

    It is moved on by a look at the cell's processes, at least once in every `TICK_SECONDS`.
    """

    def __init__(self, cpus: int, look: Callable[[], Activity] = activity) -> None:
        self.seconds = 0.0
        self._cpus = cpus
        self._look = look
        self.resume()

    def resume(self) -> None:
        """Count from now."""
        self._before, self._then = self._look(), time.monotonic()

    def until_tick(self) -> float:
        return self._then + TICK_SECONDS - time.monotonic()

    def tick(self) -> None:
        before, then = self._before, self._then
        self.resume()
        now, elapsed = self._before, self._then - then
        computed = max(now.cpu - before.cpu, 0) / min(max(now.busy, 1), self._cpus)
        # A look that comes very late means that the bridge stood still too: frozen, or starved.
        waited = 0 if now.busy else min(elapsed - (now.queued - before.queued), 2 * TICK_SECONDS)
        self.seconds += max(computed, min(waited, elapsed))


class CellRecord:
    def __init__(self, request_id: str, limit: int) -> None:
        self.prints = Prints(limit)
        self.seconds = 0.0
        self.timed_out = False
        self.finished = False
        self.outcome = "ok"
        self._request_id = request_id
        self._result = ""
        self._is_traceback = self._restarted_before = False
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
                self._is_traceback = False
            case "error":
                self._result = "\n".join(content["traceback"])
                self.outcome, self._is_traceback = "raised", True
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
        self._restarted_before = True
        self._notes.insert(0, f"Before this cell ran, the kernel {cause}. {_LOST}")

    def reply(self) -> dict[str, Any]:
        printed, result = self.prints.share(self._result)
        return {
            "printed": printed,
            "result": result,
            "is_traceback": self._is_traceback,
            "notes": "\n".join(f"[{note}]" for note in (*self._plot_notes(), *self._notes)),
            "restarted_before": self._restarted_before,
            "outcome": self.outcome,
            "seconds": self.seconds,
            "timed_out": self.timed_out,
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
