from dataclasses import replace

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.suites.folders import export_suite
from scipro_agent.suites.frontier import ladders
from scipro_agent.suites.prompts import sandbox_prompt, text_prompt
from scipro_agent.suites.select import select
from scipro_agent.suites.selection import Selection
from tests.support.folders import in_mev, read_all, spectrum, write_authors_prompt, write_folder

EDGE = Selection(patterns=("A1",), noise=(0,), resolution="20")


def export(selection, out):
    questions = list(select(selection))
    assert export_suite(selection, questions, out) == len(questions)
    return questions


def as_posed(question):
    """All that decides a prompt or a score. NaN makes `repr` the way to compare."""
    problem, label = question.problem, question.label
    prompts = text_prompt(problem).text, sandbox_prompt(problem).text
    filed = label.type, label.noise, label.tier, label.tags
    return repr((prompts, problem.files(), question.truth, filed))


@pytest.mark.parametrize("suite", ["paper", "lab"])
def test_every_type_reads_back_to_the_same_prompts_and_scores(suite, tmp_path):
    drawn = export(Selection(suite, noise=(0.1,), resolution="20"), tmp_path)
    assert len(drawn) == 27
    read = {question.label.id: question for question in read_all(tmp_path)}
    for question in drawn:
        assert as_posed(read[question.label.id]) == as_posed(question)
        prompt = (tmp_path / question.label.id / "prompt.txt").read_bytes()
        assert prompt == text_prompt(question.problem).text.encode()


def test_seeds_get_a_folder_each(tmp_path):
    drawn = export(replace(EDGE, seeds=(0, 1)), tmp_path)
    read = read_all(tmp_path)
    assert [question.label.id for question in read] == ["A1_n0_seed0", "A1_n0_seed1"]
    assert list(map(as_posed, read)) == list(map(as_posed, drawn))
    assert [(q.problem.key, q.label.seed) for q in read] == [
        (q.problem.key, q.label.seed) for q in drawn
    ]


def test_a_secret_seed_is_written_nowhere(tmp_path):
    seeds = 2**127 + 12345, 2**127 + 67890
    export(replace(EDGE, seeds=seeds), tmp_path)
    written = "".join(f"{path}{path.read_text()}" for path in tmp_path.glob("*/*"))
    assert not any(str(seed) in written for seed in seeds)
    assert len(read_all(tmp_path)) == 2


@pytest.mark.parametrize("name", ladders())
def test_a_frontier_question_reads_back_to_the_same_key_and_truth(name, tmp_path):
    (drawn,) = export(Selection("frontier", (name,), seeds=(3,), rungs=(1,)), tmp_path)
    (read,) = read_all(tmp_path, patterns=(name,))
    assert (read.problem, read.problem.key) == (drawn.problem, drawn.problem.key)
    assert read.truth == drawn.truth
    assert (read.label.type, read.label.rung, read.label.seed) == (name, 1, 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('files = ["', 'files = ["question.toml", "', "give its answers away"),
        ('files = ["', 'files = ["../x.csv", "', "plain names"),
        ('files = ["', 'files = ["absent.csv", "', "absent.csv, but there is no such file"),
        ("answer = [[", "answer = [[1, ", 'does not have the form "parts"'),
        ('type = "atoms"', 'type = "mine"', "need a frontier type"),
    ],
)
def test_an_edited_frontier_folder_is_checked(old, new, message, tmp_path):
    export(Selection("frontier", ("atoms",), rungs=(1,)), tmp_path)
    path = tmp_path / "atoms_r1" / "question.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UsageError, match=message):
        read_all(tmp_path)


def test_an_export_runs_as_it_is_until_it_is_edited(tmp_path):
    write_folder(tmp_path / "ours" / "off", 'type = "A1"\naccept = "outside_axis"', 99)
    export(Selection(str(tmp_path / "ours")), tmp_path / "out")
    assert read_all(tmp_path / "out")[0].truth.answer == 99
    path = tmp_path / "out" / "off" / "question.toml"
    path.write_text(path.read_text().replace("99.0", "98.0"))
    with pytest.raises(UsageError, match="outside the axis"):
        read_all(tmp_path / "out")


def test_users_folders_and_the_authors_files_read_back_too(tmp_path):
    own = 'quantity = "a \\"dip\\" 🔬"\nunit = ""\ngamma = 2\nform = "per_row"'
    own += '\ntier = 2\ntags = ["Structure"]'
    write_folder(tmp_path / "ours" / "own", own, "[nan, 2]", "T / K;R, Ohm\n2;5,5\n1;6\n")
    write_folder(tmp_path / "ours" / "mev", answer=32000, data=in_mev(spectrum()).to_csv())
    write_folder(tmp_path / "ours" / "slope", 'type = "B1_vF"\ngamma = 0.02', 1.5)
    angles = replace(spectrum(), column_label="Angle (deg)").to_csv()
    write_folder(tmp_path / "ours" / "angle", 'type = "B1_vF"\nunit = "eV·Å"', 1.5, angles)
    write_authors_prompt(tmp_path / "theirs", "D2_r3_n0", ["[2,1]"], "[4 3]")
    path = tmp_path / "theirs" / "D2" / "D2_r3_n0_Q.txt"
    path.write_text(path.read_text().replace("Dataset B", "Dataset D"))
    for suite in "ours", "theirs":
        read = export(Selection(str(tmp_path / suite)), tmp_path / "out")
        assert list(map(as_posed, read_all(tmp_path / "out"))) == list(map(as_posed, read))


def test_an_export_replaces_an_earlier_one_whole(tmp_path):
    export(EDGE, tmp_path)
    export(replace(EDGE, noise=(0.2,)), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["A1_n20"]


@pytest.mark.parametrize(
    "name", ["notes.txt", "A1_n0/notes.txt", "A1_n0/D.csv", "A1_n0/question.toml"]
)
def test_an_export_never_touches_what_a_person_wrote(name, tmp_path):
    export(EDGE, tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("# mine")
    with pytest.raises(UsageError, match="not as an export left it"):
        export(EDGE, tmp_path)
    assert (tmp_path / name).read_bytes().endswith(b"# mine")


def test_an_export_that_fails_leaves_the_earlier_one(tmp_path):
    def interrupted():
        yield from select(replace(EDGE, noise=(0.2,)))
        raise KeyboardInterrupt

    export(EDGE, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        export_suite(EDGE, interrupted(), tmp_path)
    with pytest.raises(UsageError, match="holds the suite that is being exported"):
        export(Selection(str(tmp_path)), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["A1_n0"]
