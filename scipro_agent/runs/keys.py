"""What makes two attempts the same one. A change here makes every user pay again."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple


class AttemptKey(NamedTuple):
    solver: str
    problem: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.solver}-{self.problem}-{self.repeat}"


def solver_key(name: str, mode: str, settings: Mapping[str, Any]) -> str:
    text = json.dumps([name, mode, settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
