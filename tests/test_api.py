import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat.v4
import numpy as np
import pytest

import scipro_agent
from scipro_agent.runs.settings import Options, Settings
from tests.support.runs import edges


def test_every_public_name_exists_and_the_command_line_starts_light():
    assert all(getattr(scipro_agent, name) for name in scipro_agent.__all__)
    heavy = "{'numpy', 'pandas', 'openai', 'anthropic', 'docker', 'pydantic'}"
    code = f"import sys, scipro_agent.cli.app; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_keywords_are_the_settings():
    assert list(Options.__annotations__) == list(Settings.model_fields)
    with pytest.raises(scipro_agent.UsageError, match="no setting 'max_costs'"):
        scipro_agent.run(max_costs=1)


def test_a_number_a_list_and_a_reply_are_scored_alike():
    (band,) = scipro_agent.load_questions(questions="B1", noise=0, resolution=20)
    off = [k + band.truth.gamma for k in band.truth.answer]
    assert scipro_agent.score(band, off) == pytest.approx(0.5)
    assert scipro_agent.score(band, f"Answer: {off}") == pytest.approx(0.5)
    assert scipro_agent.score(band, "I cannot tell.") == scipro_agent.score(band, 1.0) == 0


def test_the_example_in_the_docs_runs_in_jupyter(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(example)])
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3")
    assert "function/steepest_drop" in str(notebook.cells[0].outputs)
    means = scipro_agent.results(tmp_path / "runs").groupby("model")["score"].mean()
    assert means["baseline/classic"] > 0.5 > means["baseline/guess"]


def test_a_runs_results_are_its_own_solvers_on_its_own_questions(tmp_path):
    calls = []

    def middle(folder, question_type):
        calls.append((question_type, sorted(path.name for path in folder.iterdir())))
        return 13.5

    def run():
        return scipro_agent.run(middle, edges(2), out=tmp_path, baselines=False, quiet=True)

    scipro_agent.run("baseline/guess", edges(3), mode="text", out=tmp_path, baselines=False)
    frame = run().results()
    assert calls == [("A1", ["A.csv", "B.csv", "C.csv", "D.csv", "examples.json"])] * 2
    assert list(frame["model"]) == ["function/middle"] * 2
    assert list(frame["score"]) == [scipro_agent.score(question, 13.5) for question in edges(2)]
    assert len(scipro_agent.results(tmp_path)) == 5


def test_an_estimate_counts_what_is_done_and_halves_for_a_batch(tmp_path):
    scipro_agent.run(questions=edges(1), mode="text", out=tmp_path, quiet=True)
    options = {"mode": "text", "out": tmp_path, "price": (1, 10), "repeats": 2}
    model, classic, _ = scipro_agent.estimate("openai/gpt-5", edges(3), **options)
    batched, *_ = scipro_agent.estimate("openai/gpt-5", edges(3), batch=True, **options)
    assert (model.to_do, classic.to_do, classic.done) == (6, 2, 1)
    assert model.low.cost == pytest.approx((model.low.input_tokens + 6 * 500 * 10) / 1e6)
    assert model.low.cost < model.high.cost == pytest.approx(2 * batched.high.cost)


def test_numpys_numbers_serve_as_well_as_pythons_and_other_things_are_refused(tmp_path):
    numbers = {"seed": np.arange(2), "noise": np.zeros(1), "intensity": np.int64(100)}
    questions = scipro_agent.load_questions(questions="A1", resolution=np.int64(20), **numbers)
    ended = scipro_agent.run(lambda *_: 1, questions, out=tmp_path, baselines=False, quiet=True)
    assert list(ended.results()["seed"]) == [0, 1]
    for bad in ({"seed": "0"}, {"seed": 0.5}, {"noise": "0,0.4"}):
        with pytest.raises(scipro_agent.UsageError, match="takes"):
            scipro_agent.load_questions(**bad)
