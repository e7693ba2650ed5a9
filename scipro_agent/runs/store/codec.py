"""Our types as the store keeps them, and back. JSON is ASCII, so that any character survives."""

import base64
import hashlib
import json
import zlib
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from scipro_agent.providers.protocol import Reply, ToolCall, Usage
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import TrueValue, Truth
from scipro_agent.suites.question import Label, nan_to_null, null_to_nan
from scipro_agent.transcript import (
    CellStep,
    NoticeStep,
    Outcome,
    PromptStep,
    ReplyStep,
    ResumeStep,
    Step,
    SubmissionStep,
    Transcript,
    VoidStep,
)

_STEPS: dict[str, type[Step]] = {
    "prompt": PromptStep,
    "reply": ReplyStep,
    "cell": CellStep,
    "notice": NoticeStep,
    "submission": SubmissionStep,
    "resume": ResumeStep,
    "void": VoidStep,
}
_KINDS = {step: kind for kind, step in _STEPS.items()}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=_base64)


def _base64(image: bytes) -> str:
    return base64.b64encode(image).decode()


def storable(text: str) -> str:
    """Text for a column of its own, where SQLite refuses a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def compress(content: bytes) -> bytes:
    return zlib.compress(content, 1)


def encode_truth(truth: Truth, *, withheld: bool = False) -> str:
    return to_json(
        {
            name: asdict(true) | {"value": None if withheld else nan_to_null(true.value)}
            for name, true in truth.values.items()
        }
    )


def decode_truth(text: str) -> Truth:
    """A withheld value comes back as NaN."""
    return Truth(
        {
            name: TrueValue(**fields | {"value": null_to_nan(fields["value"])})
            for name, fields in json.loads(text).items()
        }
    )


def encode_label(label: Label) -> str:
    return to_json(asdict(label))


def decode_label(text: str) -> Label:
    fields = json.loads(text)
    return Label(**fields | {"tags": tuple(fields["tags"])})


def encode_step(step: Step) -> tuple[str, bytes]:
    """Its kind and its body."""
    return _KINDS[type(step)], compress(to_json(asdict(step)).encode())


def decode_step(kind: str, body: bytes) -> Step:
    fields = json.loads(zlib.decompress(body))
    if kind == "reply":
        fields["reply"] = decode_reply(fields["reply"])
    if kind == "cell":
        fields["cell"] = decode_cell(fields["cell"])
        fields["thumbnails"] = tuple(map(base64.b64decode, fields["thumbnails"]))
    return _STEPS[kind](**fields)


def decode_reply(fields: dict[str, Any]) -> Reply:
    fields["calls"] = tuple(ToolCall(**call) for call in fields["calls"])
    fields["usage"] = fields["usage"] and Usage(**fields["usage"])
    return Reply(**fields)


def decode_cell(fields: dict[str, Any]) -> Cell:
    fields["images"] = tuple(map(base64.b64decode, fields["images"]))
    return Cell(**fields)


def attempt_columns(outcome: Outcome, transcript: Transcript) -> dict[str, object]:
    """What the table of attempts holds of an outcome and its steps."""
    cells = transcript.cells
    return {
        "status": outcome.status,
        "reason": storable(outcome.reason),
        "answer": None if outcome.answer is None else to_json(nan_to_null(outcome.answer)),
        "turns": len(transcript.replies),
        "cells": len(cells),
        "seconds": transcript.seconds,
        "cause": outcome.cause,
        "revision": transcript.opening.revision,
        "slips": transcript.slips,
        "resumed": transcript.resumed,
        "cells_raised": sum(cell.outcome == "raised" for cell in cells),
        "cells_timed_out": sum(cell.timed_out for cell in cells),
        "traceback": storable(outcome.traceback),
        "isolation": outcome.isolation,
        "speed": outcome.speed,
    }
