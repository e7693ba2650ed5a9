from types import SimpleNamespace

from scipro_agent.runs import execute, tally
from tests.support.loopback import Loopback
from tests.support.runs import run_model


def test_getting_ready_is_left_out_of_the_pace(tmp_path, monkeypatch):
    def after_a_long_build(*arguments):
        clock.monotonic = lambda: 600
        return executor(*arguments)

    clock, executor = SimpleNamespace(monotonic=lambda: 0), execute._executor
    monkeypatch.setattr(tally, "time", clock)
    monkeypatch.setattr(execute, "_executor", after_a_long_build)
    with Loopback() as server:
        assert run_model(server, tmp_path)._ending.tally.elapsed == 0
