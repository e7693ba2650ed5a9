import re

import nbformat
import pytest
from nbclient import NotebookClient

from scipro_agent.errors import UsageError
from tests.support.loopback import Loopback, Step
from tests.support.reports import printed
from tests.support.runs import edges, run_model

CELLS = [
    "lost = 1",
    "import os\nos._exit(3)",
    "print('lost' in dir())",
    "import pandas as pd\ndata = pd.read_csv('/data/D.csv', index_col=0)\nprint(data.shape)",
    "data.stack().head(100)",
    "print('before')\ndata['absent']",
    "import matplotlib.pyplot as plt\nplt.plot(data.mean(axis=1))\nplt.show()",
    "print(open('examples.json').read())",
]


def seen_in(cell):
    """A cell's text, errors and number of plots. Jupyter files a value apart from a print."""
    text, errors, plots = "", [], 0
    for output in cell.outputs:
        if output.output_type == "error":
            errors.append(output.ename)
        elif "image/png" in output.get("data", {}):
            plots += 1
        elif output.get("name") != "stderr":
            text += output.get("text") or output.data["text/plain"] + "\n"
    return text, errors, plots


def exported_and_run_again(store, file):
    printed("show", "A1", "--out", store, "--notebook", file)
    notebook = nbformat.read(file, 4)
    nbformat.validate(notebook)
    stored = [seen_in(cell) for cell in notebook.cells if cell.cell_type == "code"]
    NotebookClient(notebook, startup_timeout=200).execute(cwd=file.parent)
    return stored, [seen_in(cell) for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.docker
def test_a_notebook_runs_again_to_the_same_outputs(tmp_path):
    with Loopback([*(Step(code=code) for code in CELLS), "Answer: 1"]) as server:
        run_model(server, tmp_path / "runs", mode="sandbox", sandbox="docker")
    stored, again = exported_and_run_again(tmp_path / "runs", tmp_path / "new" / "attempt.ipynb")
    assert stored == again
    assert ("False\n", [], 0) in stored and ("before\n", ["KeyError"], 0) in stored
    assert ("", [], 1) in stored
    for name, content in edges()[0].problem.files().items():
        assert (tmp_path / "new" / name).read_bytes() == content


def test_a_cell_that_met_the_time_limit_is_stopped_again(tmp_path):
    cells = ["import time\nkept = 7\ntime.sleep(100)", "kept"]
    with Loopback([*(Step(code=code) for code in cells), "Answer: 1"]) as server:
        run_model(server, tmp_path / "runs", mode="sandbox", sandbox="local", cell_timeout=1)
    stored, again = exported_and_run_again(tmp_path / "runs", tmp_path / "attempt.ipynb")
    assert stored[-2:] == again[-2:] == [("", ["KeyboardInterrupt"], 0), ("7\n", [], 0)]


def test_a_users_files_are_never_overwritten(study, tmp_path):
    (tmp_path / "D.csv").write_text("mine")
    with pytest.raises(UsageError, match=re.escape("D.csv is already there")):
        printed("show", "A1", "--out", study, "--notebook", tmp_path / "attempt.ipynb")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_text_attempt_makes_no_notebook(study, tmp_path):
    with pytest.raises(UsageError, match="needs a sandbox attempt"):
        printed("show", "A1", "--out", study, "--mode", "text", "--notebook", tmp_path / "n.ipynb")
