import gc
import inspect
import json
import math
import os
from itertools import islice

import pytest

import scipro_agent
from scipro_agent import Environment, InfrastructureError, UsageError, training_rows
from scipro_agent.integrations import training
from scipro_agent.suites.select import draw_question
from tests.support.fakes import FakeSandboxes
from tests.support.sandboxes import containers_of, eventually

ROW = next(training_rows(questions="A1", noise=0, resolution=20))
TRUTH = draw_question("paper", "A1_n0", 0, purpose="training", resolution="20").truth


@pytest.fixture
def fakes(monkeypatch):
    fakes = FakeSandboxes()
    monkeypatch.setattr(training, "_shared_pool", lambda *_: fakes)
    return fakes


def test_rows_are_endless_small_and_never_an_evaluations(fakes):
    many = list(islice(training_rows(questions="A1,B1"), 1000))
    assert len({(row["question"], row["seed"]) for row in many}) == 1000
    assert len(json.dumps(many[-1])) < 200
    (evaluated,) = scipro_agent.load_questions(questions="A1", noise=0, resolution=20, seed=0)
    assert evaluated.problem.statement not in Environment().reset(**ROW)
    assert evaluated.truth != TRUTH


def test_trl_finds_two_tools_and_no_more(fakes):
    public = [n for n, _ in inspect.getmembers(Environment(), inspect.ismethod) if n[0] != "_"]
    assert public == ["get_reward", "reset", "run_python", "submit_answer"]


@pytest.mark.parametrize(
    ("reward", "at_two_gamma", "unanswered"),
    [("lorentzian", 0.2, 0), ("gaussian", 1 / 16, 0), ("log_error", -math.log(5), -27.63)],
)
def test_rewards(fakes, reward, at_two_gamma, unanswered):
    environment = Environment(reward=reward)
    environment.reset(**ROW)
    environment.submit_answer(f"Answer: {TRUTH.answer + 2 * TRUTH.gamma}")
    assert "closed" in environment.submit_answer(str(TRUTH.answer))
    assert environment.get_reward() == pytest.approx(at_two_gamma)
    environment.reset(**ROW)
    assert environment.get_reward() == pytest.approx(unanswered, abs=0.01)
    assert fakes.open == 0


def test_a_passing_fault_is_mended_and_a_lasting_one_is_no_reward(fakes):
    environment = Environment()
    environment.reset(**ROW)
    environment.run_python("x = 1")
    once = "if shared.setdefault('first', files) is files: raise SandboxFault()\nx + 1"
    assert environment.run_python(once) == "2"
    environment.run_python("raise SandboxFault('The engine has gone.')")
    environment.submit_answer(str(TRUTH.answer))
    with pytest.raises(InfrastructureError, match="The engine has gone"):
        environment.get_reward()


@pytest.mark.docker
def test_an_instance_that_is_reused_or_dropped_leaks_no_sandbox():
    environment = Environment(warm=1)
    for _ in range(2):
        environment.reset(**ROW)
        assert "NameError" in environment.run_python("x")
        environment.run_python("x = 1")
    eventually(lambda: len(containers_of(os.getpid())) == 2)
    del environment
    gc.collect()
    eventually(lambda: not containers_of(os.getpid()))


def test_bad_input_is_named(fakes):
    with pytest.raises(UsageError, match="max_turns"):
        Environment(max_turn=3)
    with pytest.raises(UsageError, match="training_rows"):
        Environment().reset(prompt="Hello.")
    with pytest.raises(UsageError, match="reset"):
        Environment().get_reward()
