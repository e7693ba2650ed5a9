"""The former home of `scipro_agent.datafiles.table`."""

from scipro_agent.datafiles.table import Table, header_cells

__all__ = ["Table", "header_cells"]
