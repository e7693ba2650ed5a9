"""Attempts on the workers of a Dask cluster.

An attempt is an exchange of messages, not a Dask task: it must ask the client before each request,
it holds no thread of Dask's, and only the client may decide that it is paid for again.

    executor → fleet → link   ⇄ scheduler ⇄   station → LocalExecutor
            (the client)                      (each worker)
"""

from collections.abc import Sequence
from importlib.util import find_spec

from scipro_agent.errors import UsageError
from scipro_agent.runs.executor import Executor, Say
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers.protocol import Solver


def cluster_executor(solvers: Sequence[Solver], settings: Settings, say: Say) -> Executor:
    if not find_spec("distributed"):
        raise UsageError(
            "--scheduler needs Dask. Install it with: pip install 'scipro-agent[cluster]'"
        )
    from scipro_agent.runs.cluster.executor import ClusterExecutor

    return ClusterExecutor(solvers, settings, say)
