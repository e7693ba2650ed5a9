"""Tables as people save them. What comes out keeps the file's own order, names and units."""

from scipro_agent.suites.folders.tables.cells import Decimal
from scipro_agent.suites.folders.tables.reader import (
    describe,
    parse_table,
    read_bounded_text,
    read_table,
)

__all__ = [
    "Decimal",
    "describe",
    "parse_table",
    "read_bounded_text",
    "read_table",
]
