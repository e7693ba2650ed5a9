"""Our types as the store keeps them, and back. JSON is ASCII, so that any character survives."""

import base64
import json
import math
import zlib
from dataclasses import asdict
from typing import Any

from scipro_agent.providers.protocol import Reply, ToolCall, Usage
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Answer, Truth
from scipro_agent.suites.question import Label, nan_to_null
from scipro_agent.transcript import Transcript, Turn


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=_base64)


def _base64(image: bytes) -> str:
    return base64.b64encode(image).decode()


def storable(text: str) -> str:
    """Text for a column of its own, where SQLite refuses a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()


def compress(text: str) -> bytes:
    return zlib.compress(text.encode(errors="surrogatepass"), 1)


def decompress(body: bytes) -> str:
    return zlib.decompress(body).decode(errors="surrogatepass")


def null_to_nan(answer: float | list[float | None] | None) -> Answer:
    if isinstance(answer, list):
        return [math.nan if value is None else value for value in answer]
    return math.nan if answer is None else answer


def encode_truth(truth: Truth) -> str:
    return to_json(
        {
            "answer": nan_to_null(truth.answer),
            "form": truth.first.form,
            "gamma": truth.gamma,
            "authors_gamma": truth.first.authors_gamma,
        }
    )


def decode_truth(text: str) -> Truth:
    fields = json.loads(text)
    return Truth.of(**fields | {"answer": null_to_nan(fields["answer"])})


def encode_label(label: Label) -> str:
    return to_json(asdict(label))


def decode_label(text: str) -> Label:
    fields = json.loads(text)
    return Label(**fields | {"tags": tuple(fields["tags"])})


def encode_transcript(transcript: Transcript) -> bytes:
    return compress(to_json(asdict(transcript)))


def decode_transcript(body: bytes) -> Transcript:
    fields = json.loads(decompress(body))
    fields["turns"] = [_turn(turn) for turn in fields["turns"]]
    return Transcript(**fields)


def _turn(fields: dict[str, Any]) -> Turn:
    fields["reply"] = fields["reply"] and _reply(fields["reply"])
    fields["cells"] = [_cell(cell) for cell in fields["cells"]]
    return Turn(**fields)


def _reply(fields: dict[str, Any]) -> Reply:
    fields["calls"] = tuple(ToolCall(**call) for call in fields["calls"])
    fields["usage"] = fields["usage"] and Usage(**fields["usage"])
    return Reply(**fields)


def _cell(fields: dict[str, Any]) -> Cell:
    fields["images"] = tuple(map(base64.b64decode, fields["images"]))
    return Cell(**fields)
