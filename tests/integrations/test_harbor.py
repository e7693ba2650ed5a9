"""The exported tasks. `benchmarks/harbor.py` runs them through Harbor itself."""

import json
import subprocess
import sys
import tomllib

import pytest

import scipro_agent
from scipro_agent import UsageError
from scipro_agent.integrations.harbor import export_tasks
from tests.support.reports import printed
from tests.support.runs import named


@pytest.fixture(autouse=True)
def _portable(monkeypatch):
    monkeypatch.delenv("SCIPRO_BASE_IMAGE")


def reward(task):
    """The task's own copy of the scorer comes first on the path."""
    data, file = task / "environment" / "data", task / "reward.json"
    subprocess.run([sys.executable, task / "tests" / "verify.py", data, file], check=True)
    return json.loads(file.read_text())["reward"]


def run_oracle(task, name):
    data = task / "environment" / "data"
    oracle = (task / "solution" / "solve.py").read_text().replace("/data", str(data))
    subprocess.run([sys.executable, "-c", oracle, name], cwd=task / "solution", check=True)


def test_the_oracle_solves_from_the_data_and_only_the_verifier_has_the_truth(tmp_path):
    flags = ["--questions", "A1", "--noise", "0.1", "--seed", "918273645", "--format", "harbor"]
    printed("questions", "export", *flags, "--out", tmp_path)
    (question,) = scipro_agent.load_questions(questions="A1", noise=0.1, seed=918273645)
    (task,) = tmp_path.iterdir()
    texts = {str(f.relative_to(task)): f.read_text() for f in task.rglob("*") if f.is_file()}
    assert "918273645" not in task.name + "".join(texts.values())
    holders = [name for name, text in texts.items() if str(question.truth.answer) in text]
    assert set(holders) - {"environment/data/D.csv"} == {"tests/truth.json"}
    assert tomllib.loads(texts["task.toml"])["verifier"]["environment_mode"] == "separate"
    assert "network_mode: none" in texts["environment/docker-compose.yaml"]
    assert question.problem.statement in texts["instruction.md"]
    assert reward(task) == 0

    run_oracle(task, "A1")
    reply = (task / "environment" / "data" / "answer.txt").read_text()
    assert reward(task) == scipro_agent.score(question, reply) > 0.8


def test_the_oracle_solves_a_frontier_question(tmp_path):
    questions = scipro_agent.load_questions(suite="frontier", questions="atoms", rung=1)
    export_tasks(questions, tmp_path, print)
    (task,) = tmp_path.iterdir()
    run_oracle(task, "atoms")
    assert reward(task) > 0.9


def test_a_named_answer_may_be_a_file_but_not_a_link(tmp_path):
    export_tasks([named()], tmp_path, print)
    (task,) = tmp_path.iterdir()
    (task / "right.json").write_text('{"spots": [[3, 4], [1, 2]]}')
    (answer := task / "environment" / "data" / "answer.json").symlink_to(task / "right.json")
    assert reward(task) == 0
    (task / "right.json").replace(answer)
    assert reward(task) == 1
    with pytest.raises(UsageError, match="not empty"):
        export_tasks([named()], tmp_path, print)
