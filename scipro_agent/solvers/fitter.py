"""A process that runs our baselines, so that they use every core.

`multiprocessing` would either fork a process full of threads or import the caller's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from scipro_agent.errors import InfrastructureError
from scipro_agent.solvers.invoke import Verdict, invoke_module

if TYPE_CHECKING:
    from scipro_agent.suites.question import Problem

# One thread each: there is a process for every core, and sums then run in a fixed order.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")}


class Fitter:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )

    def fit(self, module: str, problem: "Problem") -> Verdict:
        jobs, verdicts = self._process.stdin, self._process.stdout
        assert jobs and verdicts
        try:
            pickle.dump((module, problem.files(), problem.type), jobs)
            jobs.flush()
            verdict: Verdict = pickle.load(verdicts)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            status = self._process.wait()
            raise InfrastructureError(f"the baseline's process ended (status {status})") from None
        return verdict

    def close(self) -> None:
        self._process.terminate()
        with suppress(OSError), self._process:
            pass


@contextmanager
def data_folder(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="scipro-") as name:
        for file, content in files.items():
            Path(name, file).write_bytes(content)
        yield Path(name)


def _serve() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.simplefilter("ignore")
    # A model's cells have deadlines and a baseline has none, so it gives way.
    os.nice(10)
    verdicts, sys.stdout = open(sys.stdout.fileno(), "wb", 0, closefd=False), sys.stderr  # noqa: SIM115
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt, pickle.UnpicklingError):
        while True:
            module, files, question_type = pickle.load(sys.stdin.buffer)
            try:
                with data_folder(files) as folder:
                    verdict = invoke_module(module, folder, question_type)
            except OSError as error:
                sys.exit(f"Cannot write a baseline's data: {error}")
            verdicts.write(pickle.dumps(verdict))


if __name__ == "__main__":
    _serve()
