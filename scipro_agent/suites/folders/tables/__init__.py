"""Tables as people save them. What comes out keeps the file's own order, names and units."""

from scipro_agent.suites.folders.tables.cells import Decimal
from scipro_agent.suites.folders.tables.labels import tidy_label
from scipro_agent.suites.folders.tables.reader import (
    describe,
    parse_table,
    read_table,
    refuse_too_many_cells,
)

__all__ = [
    "Decimal",
    "describe",
    "parse_table",
    "read_table",
    "refuse_too_many_cells",
    "tidy_label",
]
