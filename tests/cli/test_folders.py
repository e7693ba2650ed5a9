from tests.support.cli import cli
from tests.support.folders import descending, in_mev, spectrum, write_folder


def test_an_export_passes_the_check(tmp_path):
    exported = cli(
        "questions", "export", "--questions", "A1", "--noise", "0,0.2", "--out", tmp_path
    )
    assert "Wrote 2 questions" in exported.stdout
    assert (
        "2 questions ready to run, with no warnings" in cli("questions", "check", tmp_path).stdout
    )


def test_the_check_shows_what_it_understood_and_every_fault(tmp_path):
    write_folder(tmp_path / "good", data=descending(in_mev(spectrum())).to_csv())
    write_folder(tmp_path / "[bold]\x1b[2J", data="")
    write_folder(tmp_path / "bad", 'type = "A1"\ngamma = -1')
    result = cli("questions", "check", tmp_path, status=2)
    for expected in (
        '12 rows, "Energy (eV)" from 31.9 to 32.0375; 9 columns',
        "turned the rows round",
        'converted "Energy (meV)" to "Energy (eV)"',
        r"[bold]\x1b[2J/data.csv: it holds no table",
        "question.toml, line 2: gamma must be",
    ):
        assert expected in result.stdout
    assert "2 of 3 questions cannot run" in result.stderr
