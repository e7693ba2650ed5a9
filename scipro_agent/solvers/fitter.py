"""A process that runs our baselines, so that they use every core.

`multiprocessing` would either fork a process full of threads or import the caller's script again.
"""

import json
import os
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from scipro_agent.errors import InfrastructureError
from scipro_agent.solvers.invoke import Verdict, invoke_module

# One thread each: there is a process for every core, and sums then run in a fixed order.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")}


class Fitter:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fit(self, module: str, folder: Path, question_type: str) -> Verdict:
        jobs, verdicts = self._process.stdin, self._process.stdout
        assert jobs and verdicts
        try:
            print(json.dumps([module, str(folder), question_type]), file=jobs, flush=True)
            verdict: Verdict = json.loads(verdicts.readline())
        except (OSError, ValueError):
            self.close()
            status = self._process.returncode
            raise InfrastructureError(f"the baseline's process ended (status {status})") from None
        return verdict

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def _serve() -> None:
    warnings.simplefilter("ignore")
    # A model's cells have deadlines and a baseline has none, so it gives way.
    os.nice(10)
    verdicts, sys.stdout = sys.stdout, sys.stderr
    for job in sys.stdin:
        module, folder, question_type = json.loads(job)
        verdict = invoke_module(module, Path(folder), question_type)
        try:
            print(json.dumps(verdict), file=verdicts, flush=True)
        except BrokenPipeError:
            os._exit(0)


if __name__ == "__main__":
    _serve()
