import pytest
from matplotlib import image

from tests.support.cli import cli


@pytest.fixture
def own_suite(tmp_path):
    folder = tmp_path / "suite" / "[bold]peak"
    folder.mkdir(parents=True)
    (folder / "A.csv").write_text("Time (s),Counts\n1,2\n2,9\n3,3\n4,1\n")
    (folder / "question.toml").write_text(
        'quantity = "[/red] $x^$"\nunit = "s"\ngamma = 0.5\nform = "number"\n'
        '[test]\nfile = "A.csv"\nanswer = 2.0\n'
    )
    return folder.parent


def test_list_gives_a_line_for_each_question():
    output = cli(
        "questions", "list", "--questions", "B1_vF,B6", "--noise", "0.125", "--seed", "3,4"
    )
    rows = [line.split() for line in output.stdout.splitlines() if "_n12.5" in line]
    assert rows[0][:-1] == ["B1_vF_n12.5", "3", "Fermi", "velocity", "2%", "III", "R", "100×57"]
    assert len(rows) == 4
    assert "4 questions." in output.stdout


def test_list_shows_a_users_words_as_they_are(own_suite):
    output = cli("questions", "list", "--suite", own_suite).stdout
    assert "[bold]peak" in output
    assert "[/red] $x^$" in output


def test_plot_writes_a_png_and_says_where(own_suite, tmp_path):
    output = cli("questions", "plot", "--suite", own_suite, cwd=tmp_path).stdout
    assert output == "Wrote spectra.png\n"
    assert image.imread(tmp_path / "spectra.png").std() > 0


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["list", "--questions", "Z9"], "B1_vF"),
        (["plot", "--resolution", "5000"], "10 to 1000"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(arguments, remedy, tmp_path):
    assert remedy in cli("questions", *arguments, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
