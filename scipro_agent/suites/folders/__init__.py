"""Questions on disk: folders with a question.toml, and the tree that the paper's authors make."""

from scipro_agent.suites.folders.check import Checked, check_suite
from scipro_agent.suites.folders.export import export_suite
from scipro_agent.suites.folders.suite import read_suite

__all__ = ["Checked", "check_suite", "export_suite", "read_suite"]
