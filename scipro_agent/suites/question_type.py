"""Moved to `catalog`."""

from scipro_agent.suites.catalog import QuestionType

__all__ = ["QuestionType"]
