import re
from pathlib import Path

import pytest

import scipro_agent
from scipro_agent import UsageError
from tests.support.runs import edges, only_row, rows

ENDINGS = {
    "raises": ("def solve(f, t): raise ValueError('no edge')", "no_answer", "ValueError: no edge"),
    "exits": ("import os\ndef solve(f, t): os._exit(3)", "no_answer", ""),
    "hangs": ("import time\ndef solve(f, t): time.sleep(100)", "no_answer", "time limit"),
    "broken": ("def solve(f, t)", "error", "SyntaxError"),
    "no_solve": ("x = 1", "error", "solve"),
}


def run_scripts(tmp_path, sources, questions, **options):
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    specs = [f"script/{tmp_path / name}.py" for name in sources]
    return scipro_agent.run(specs, questions, out=tmp_path, baselines=False, quiet=True, **options)


@pytest.mark.docker
def test_the_example_in_the_docs_scores_and_runs_once(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "baselines.md").read_text()
    (source,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    questions = scipro_agent.load_questions(questions="A1,B1", noise=0)
    assert run_scripts(tmp_path, {"edge": source}, questions, repeats=3).complete
    row = only_row(tmp_path)
    assert (row["question"], row["mode"]) == ("A1_n0", "sandbox")
    assert row["score"] > 0.9


def test_a_failing_script_gets_the_right_status_and_stops_no_other(tmp_path):
    sources = {name: source for name, (source, _, _) in ENDINGS.items()}
    run_scripts(tmp_path, sources, edges(), sandbox="local", cell_timeout=3)
    ended = {Path(row["model"]).stem: row for row in rows(tmp_path)}
    for name, (_, status, reason) in ENDINGS.items():
        assert ended[name]["status"] == status, name
        assert ended[name]["reason"] and reason in ended[name]["reason"], name


@pytest.mark.docker
def test_a_baseline_gives_the_same_answer_in_the_sandbox_and_on_the_host(tmp_path):
    questions = scipro_agent.load_questions(questions="B1", noise=0.1)
    for mode in ("sandbox", "text"):
        scipro_agent.run("baseline/classic", questions, mode=mode, out=tmp_path, baselines=False)
    on_host, in_sandbox = rows(tmp_path)
    assert (on_host["mode"], in_sandbox["mode"]) == ("baseline", "sandbox")
    assert in_sandbox["answer"] == pytest.approx(on_host["answer"], abs=1e-5)


def test_a_script_never_runs_on_the_host(tmp_path):
    with pytest.raises(UsageError, match="only in the sandbox"):
        run_scripts(tmp_path, {"any": "x = 1"}, edges(), mode="text")
