"""Moved to `selection`."""

from scipro_agent.suites.selection import checked_seeds, question_id

__all__ = ["checked_seeds", "question_id"]
