"""The key of an attempt, and what a second run does."""

from dataclasses import replace

import pytest

import scipro_agent
from scipro_agent.runs.configs import build_solvers
from scipro_agent.runs.settings import Settings
from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.question import Problem
from tests.support.loopback import OVERFLOW, Failure, Loopback
from tests.support.runs import edges, only_row, rows, run_model


def key(mode, **settings):
    (config,) = build_solvers(["openai/m"], Settings(mode=mode, baselines=False, **settings))
    return config.key


def test_keys_are_pinned():
    """If this fails, every user would pay again for what their store already holds."""
    problem = Problem.lettered("q", "A1", "Where?", {"A": "e,1\n2,3\n"}, {}, "number", 1, "eV")
    assert problem.key == "8a495c69a70fc419238fe517563b5543"
    assert key("text") == "24ecd19062fa3431"
    assert key("sandbox") == "d3cfbef12e1fe4dc"


def test_what_can_change_an_answer_is_keyed_and_nothing_else():
    of_the_model = [{"effort": "low"}, {"max_tokens": 9}, {"extra": {"seed": 1}}, {"label": "x"}]
    of_the_sandbox = [{"max_turns": 9}, {"cell_timeout": 9}, {"time_limit": 9}]
    of_the_sandbox += [{"images": True}, {"inline_tables": True}, {"sandbox": "local"}]
    of_the_sandbox += [{"packages": "lmfit==1.3.4"}]
    recorded = {"base_url": "http://127.0.0.1:9/v1", "sandbox": "bubblewrap", "concurrency": 3}
    recorded |= {"max_cost": 1, "price": (1, 1), "repeats": 2, "max_turns": 30, "time_limit": 3600}
    assert len({key("sandbox", **s) for s in [{}, *of_the_model, *of_the_sandbox]}) == 12
    assert len({key("text", **s) for s in [{}, *of_the_model, *of_the_sandbox]}) == 5
    assert key("sandbox", **recorded) == key("sandbox")


def test_a_rerun_does_only_what_is_missing_or_unscored(tmp_path):
    steps = ["Answer: 1", "No idea.", OVERFLOW, Failure(400)]
    with Loopback(steps) as server:
        first = run_model(server, tmp_path, edges(4), concurrency=1)
    assert (first.scored, first.unscored, first.complete) == (2, 2, False)
    with Loopback("Answer: 1") as server:
        assert run_model(server, tmp_path, edges(5)).scored == 5
        assert server.count == 3
        server.traffic.clear()
        assert run_model(server, tmp_path, edges(5)).complete
        assert not server.traffic
        run_model(server, tmp_path, edges(5), repeats=2)
        assert server.count == 8


def test_a_stored_models_name_at_another_server_is_refused_until_the_user_says_which(tmp_path):
    with Loopback("Answer: 1") as first, Loopback("Answer: 2") as second:
        run_model(first, tmp_path, same_model=False)
        for mode in ("text", "image"):
            with pytest.raises(scipro_agent.UsageError, match=r"--label NAME.*--same-model"):
                run_model(second, tmp_path, same_model=False, mode=mode)
        run_model(second, tmp_path, same_model=True)
        assert second.count == 0
        run_model(second, tmp_path, same_model=False, label="tuned")
    assert [row["answer"] for row in rows(tmp_path)] == [1, 2]


def test_only_the_packages_that_the_model_is_told_of_are_keyed():
    (config,) = build_solvers(["openai/m"], Settings())
    assert set(config.solver.settings["packages"]) == {"numpy", "scipy", "pandas", "matplotlib"}


def test_a_problem_in_another_unit_is_another():
    problem = edges()[0].problem
    in_mev = replace(problem, quantities=(replace(problem.quantity, unit="meV"),))
    assert in_mev.key != problem.key


def test_changed_settings_never_mix(tmp_path):
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path)
        run_model(server, tmp_path, max_tokens=99)
    assert {row["settings"] for row in rows(tmp_path)} == {"{}", '{"max_tokens": 99}'}


def test_a_corrected_truth_rescores_without_a_request(tmp_path):
    (question,) = edges()
    corrected = replace(question, truth=Truth.of(1.0, "number", 0.1, 0.1))
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path, [question])
        run_model(server, tmp_path, [corrected])
    assert (server.count, only_row(tmp_path)["score"]) == (1, 1)


def test_changed_data_are_asked_again_and_the_old_attempt_is_kept(tmp_path):
    first, second = edges(2)
    with Loopback("Answer: 1") as server:
        run_model(server, tmp_path, [first])
        run_model(server, tmp_path, [replace(second, label=first.label)])
    assert sorted(row["superseded"] for row in rows(tmp_path)) == [False, True]


@pytest.mark.parametrize("models", [[], ["baseline/guess"]])
def test_reference_baselines_are_added_once_whatever_the_repeats(tmp_path, models):
    scipro_agent.run(models, edges(), mode="text", repeats=3, out=tmp_path, quiet=True)
    assert [(row["model"], row["mode"]) for row in rows(tmp_path)] == [
        ("baseline/classic", "baseline"),
        ("baseline/guess", "baseline"),
    ]
