"""The store's record of batches, by which a killed run finds them again."""

import json
import uuid
from dataclasses import dataclass
from datetime import datetime

from scipro_agent.runs.keys import AttemptKey
from scipro_agent.runs.store import codec
from scipro_agent.runs.store.reader import OF_ATTEMPT
from scipro_agent.runs.store.writer import Store


@dataclass
class Batch:
    tag: str
    keys: dict[str, AttemptKey]
    """By the name of its request."""
    created: datetime
    id: str | None = None
    """None until the provider is known to have it."""


class BatchBook:
    """One solver's batches."""

    def __init__(self, store: Store, solver: str) -> None:
        self._store, self._solver = store, solver

    def open(self) -> list[Batch]:
        sql = "SELECT tag, items, created, id FROM batches WHERE solver = ? AND NOT collected"
        return [
            Batch(
                tag,
                {name: AttemptKey(self._solver, *item) for name, *item in json.loads(items)},
                datetime.fromisoformat(created),
                batch_id,
            )
            for tag, items, created, batch_id in self._store.query(sql, self._solver)
        ]

    def known_ids(self) -> set[str]:
        return {row[0] for row in self._store.query("SELECT id FROM batches WHERE id IS NOT NULL")}

    def intend(self, keys: list[AttemptKey]) -> Batch:
        tag, created = uuid.uuid4().hex, codec.now()
        items = codec.to_json([[str(key), key.problem, key.repeat] for key in keys])
        sql = "INSERT INTO batches (tag, solver, items, created) VALUES (?, ?, ?, ?)"
        self._store.query(sql, tag, self._solver, items, created)
        return Batch(tag, {str(key): key for key in keys}, datetime.fromisoformat(created))

    def confirm(self, batch: Batch, batch_id: str | None) -> None:
        self._store.query("UPDATE batches SET id = ? WHERE tag = ?", batch_id, batch.tag)
        batch.id = batch_id

    def close(self, batch: Batch) -> None:
        self._store.query("UPDATE batches SET collected = 1 WHERE tag = ?", batch.tag)

    def has_result(self, batch: Batch, key: AttemptKey) -> bool:
        """Whether an earlier run, killed while it collected this batch, kept this item."""
        sql = f"SELECT 1 FROM requests WHERE {OF_ATTEMPT} AND batch = ?"
        return bool(self._store.query(sql, *key, batch.id))
