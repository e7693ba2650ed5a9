"""A real Dask scheduler and worker processes, all bound to loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from distributed import Client

# Each also serves HTTP when its dashboard is off, by default on every interface.
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.workers = {}
        """The processes by address."""

    def __enter__(self):
        file = self.folder / "scheduler.json"
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
            self._wait(lambda: file.exists() and file.read_text().endswith("}"), [self.scheduler])
            self.address = json.loads(file.read_text())["address"]
            self._client = Client(self.address, set_as_default=False)
            self.callback(self._client.close)
            on_failure.pop_all()
        return self

    def add_workers(self, *environments, threads=1):
        """A worker for each. Returns their addresses when all have joined."""
        flags = ["--no-nanny", "--nthreads", str(threads)]
        started = [self._start("worker", self.address, *flags, env=env) for env in environments]

        def joined():
            return {pid: at for at, pid in self._client.run(os.getpid, on_error="ignore").items()}

        self._wait(lambda: {process.pid for process in started} <= joined().keys(), started)
        addresses = joined()
        self.workers |= {addresses[process.pid]: process for process in started}
        return [addresses[process.pid] for process in started]

    def kill_scheduler(self):
        self._client.close()
        _end(self.scheduler)

    def kill(self, address):
        _end(self.workers.pop(address))

    @contextmanager
    def patched(self, address, patch):
        """Hold a patch of unittest.mock, given as source, in one worker."""

        def run(code):
            self._client.run(lambda: exec(code, {}), workers=[address])

        run(f"from unittest.mock import patch; {patch}.start()")
        try:
            yield
        finally:
            run("from unittest.mock import patch; patch.stopall()")

    def _start(self, role, *arguments, env=None):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *_LOOPBACK]
        env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | (env or {})
        with (self.folder / f"{role}.log").open("a") as log:
            process = subprocess.Popen(command, env=env, cwd=self.folder, stdout=log, stderr=log)
        self.callback(_end, process)
        return process

    def _wait(self, condition, processes):
        while not condition():
            assert all(process.poll() is None for process in processes), f"see {self.folder}"
            time.sleep(0.05)


def _end(process):
    process.kill()
    process.wait()
