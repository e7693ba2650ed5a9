from pathlib import Path

import pytest

from scipro_agent import UsageError, load_questions
from scipro_agent.suites.folders import check_suite, export_suite
from scipro_agent.suites.select import draw_question, select
from scipro_agent.suites.selection import Selection
from tests.support.folders import read_all, write_folder

RAMAN = Path(__file__).parents[2] / "examples" / "raman.py"


def changed(path, old, new):
    assert old in RAMAN.read_text()
    path.write_text(RAMAN.read_text().replace(old, new))
    return path


def test_the_levels_of_a_seed_share_their_physics():
    low, high, other, _ = questions = load_questions(RAMAN, seed=[0, 1], noise=[0.1, 0.2])
    assert [(q.label.id, q.label.seed) for q in questions] == [
        (f"raman_peak_n{level}", seed) for seed in (0, 1) for level in (10, 20)
    ]
    assert low.truth == high.truth != other.truth
    assert low.problem.type == low.label.type == "raman_peak"
    assert draw_question(str(RAMAN), "raman_peak_n10", 0).problem.key == low.problem.key
    assert draw_question(str(RAMAN), "raman_peak_n10", 0, purpose="training").truth != low.truth


def test_a_check_describes_what_is_drawn():
    (checked,) = check_suite(Selection(str(RAMAN), noise=(0.1,)))
    assert checked.asks.startswith("position of the Raman line (raman_peak)")
    assert "a curve of 160 points" in checked.found.notes[0]


def test_the_manual_shows_the_example_as_it_is():
    page = (RAMAN.parents[1] / "docs" / "simulators.md").read_text(encoding="utf-8")
    assert RAMAN.read_text(encoding="utf-8").split('"""')[2].strip() in page


def test_without_a_type_the_files_name_is_it(tmp_path):
    path = changed(tmp_path / "strain.py", 'type="raman_peak",', "")
    assert [q.label.id for q in load_questions(path)] == ["strain_n3", "strain_n10", "strain_n30"]
    with pytest.raises(UsageError, match="its name cannot be that of its type"):
        load_questions(path.rename(tmp_path / "atoms.py"))


def test_an_export_reads_back_to_the_same_keys_truths_and_clusters(tmp_path):
    selection = Selection(str(RAMAN), noise=(0.1,), seeds=(0, 1))
    export_suite(selection, drawn := list(select(selection)), tmp_path)

    def facts(question):
        return question.problem.key, question.truth, question.label.type, question.label.seed

    assert list(map(facts, read_all(tmp_path))) == list(map(facts, drawn))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def draw", "def paint", "defines no function draw"),
        ("import numpy", "import no_such_thing", r"line \d+: loading it failed. ModuleNotFound"),
        ("    shift =", "    1 / 0\n    shift =", r"line \d+: draw\(\) .* ZeroDivisionError"),
        ("return make_question(", "return dict(a=", "returned dict"),
        ("rng.normal", "np.random.normal", "two different questions for one seed"),
        ("round(centre, 3)", "9999", "outside the axis"),
        ("[0.03, 0.1, 0.3]", "0.1", "NOISE must list"),
    ],
)
def test_a_fault_of_the_file_is_a_message(old, new, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        load_questions(changed(tmp_path / "mine.py", old, new))


def test_python_in_a_folder_is_never_run(tmp_path):
    for place in tmp_path, write_folder(tmp_path / "edge"):
        (place / "draw.py").write_text("raise SystemExit('it ran')")
    assert [question.label.id for question in load_questions(tmp_path)] == ["edge"]
