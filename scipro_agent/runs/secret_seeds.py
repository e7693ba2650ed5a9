"""Seeds that no solver can search for or find in the store.

A secret seed is kept in the user's state folder. Labels, and so the store and its reports, hold
a stand-in: a hash of it, by which it is found again.
"""

import hashlib
import hmac
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from scipro_agent.errors import UsageError
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.reader import StoreReader, holds_store
from scipro_agent.suites.question import Question
from scipro_agent.suites.select import select
from scipro_agent.suites.selection import FIRST_SECRET_SEED, Selection, is_secret

_STAND_INS = range(FIRST_SECRET_SEED, 2 * FIRST_SECRET_SEED)


def stand_in(seed: int) -> int:
    """The seed as labels give it."""
    if seed < _STAND_INS.stop:
        return seed
    return _STAND_INS.start + int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8])


def select_secretly(selection: Selection, secret: Callable[[], list[int]]) -> Iterator[Question]:
    """As `select`, with stand-ins in the labels. `secret` gives what `--seed secret` means."""
    seeds = [real_seed(seed) if seed in _STAND_INS else seed for seed in selection.seeds]
    if selection.secret:
        seeds += secret()
    questions = select(replace(selection, seeds=tuple(dict.fromkeys(seeds)), secret=False))
    for seed in filter(is_secret, seeds):
        _keep(seed)
    return map(_concealed, questions)


def new_seed() -> int:
    return secrets.randbits(127) + 2**127


def folder_seed() -> int:
    """The secret seed of the working folder, for a program that names no store as it draws."""
    name = hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()[:16]
    return _lasting(f"folder-{name}")


def store_seeds(store: Path) -> list[int]:
    """What `--seed secret` means for a store: its own secret seeds, or else a new one."""
    return stored_seeds(store) or [new_seed()]


class Commitment(NamedTuple):
    text: str
    """A salt and the seeds. Whoever is shown it later can check the digest."""
    digest: str


def commitment(seeds: Iterable[int]) -> Commitment:
    """The salt keeps a small seed from being found by trying each."""
    listed = ",".join(map(str, sorted(real_seed(s) if is_secret(s) else s for s in seeds)))
    salt = hmac.digest(str(_lasting("salt")).encode(), listed.encode(), "sha256").hex()[:32]
    text = f"{salt}:{listed}"
    return Commitment(text, hashlib.sha256(text.encode()).hexdigest())


def _lasting(name: str) -> int:
    if not (path := _folder() / name).exists():
        _write(path, new_seed())
    return int(path.read_text())


def stored_seeds(store: Path) -> list[int]:
    """The secret seeds of a store's questions."""
    if not holds_store(store):
        return []
    with StoreReader(store) as reader:
        seeds = {
            codec.decode_label(row[0]).seed for row in reader.query("SELECT label FROM questions")
        }
    return [real_seed(seed) for seed in sorted(seed for seed in seeds if seed and is_secret(seed))]


def real_seed(hidden: int) -> int:
    try:
        return int(_path(hidden).read_text())
    except (OSError, ValueError):
        raise UsageError(
            f"The store's secret seed is not on this machine, in {_folder()}. "
            "`scipro-agent store seed` prints it where it was drawn: give that number to --seed."
        ) from None


def _keep(seed: int) -> None:
    if not (path := _path(stand_in(seed))).exists():
        _write(path, seed)


def _write(path: Path, seed: int) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (draft := path.with_suffix(".new")).open("w") as file:
        file.write(str(seed))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _path(hidden: int) -> Path:
    return _folder() / f"{hidden:x}"


def _folder() -> Path:
    return user_state_path("scipro-agent") / "seeds"


def _concealed(question: Question) -> Question:
    if (seed := question.label.seed) is None or not is_secret(seed):
        return question
    return replace(question, label=replace(question.label, seed=stand_in(seed)))
