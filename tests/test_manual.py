"""The manual's walk-throughs, run as they are printed."""

import re
import shlex
from pathlib import Path

import pytest

from scipro_agent.integrations import training
from tests.support.loopback import Loopback, Step
from tests.support.reports import printed
from tests.support.runs import rows

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(sh|toml|python)\n(.*?)```", re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch, sandboxes, figures_as_text):
    """Runs a page's commands and code against a scripted model, and returns what they printed."""

    def script(seen):
        return Step(code="6 * 7") if seen.tool and not seen.results else "42"

    def follow(page):
        output = []
        for language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
            text = text.replace("http://localhost:8000/v1", server.url)
            if language == "toml":
                Path("experiment.toml").write_text(text)
            elif language == "python":
                exec(text, {})
            else:
                commands = (shlex.split(line) for line in text.splitlines())
                output += [printed(*words[1:]) for words in commands if words[0] == "scipro-agent"]
        return "".join(output)

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SCIPRO_BASE_IMAGE")
    monkeypatch.setattr(training, "_shared_pool", lambda *_: sandboxes)
    with Loopback(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield follow


def test_from_an_experiment_file_to_figures(follow):
    assert "Paired differences from openai/gpt-6-luna" in follow("experiments.md")
    assert len(rows(Path("runs"))) == 8 * 7
    drawn = {file.name.split("-")[0].removesuffix(".pdf") for file in Path("figures").glob("*.pdf")}
    assert drawn == {"leaderboard", "gain", "tier", "resolution", "cost", "answers"}


def test_keeping_a_leaderboard(follow):
    output = follow("leaderboard.md")
    for expected in ("Verdict: no worse", "80% power", "Forgot 1 attempt", "No mismatch"):
        assert expected in output
    assert Path("board.html").exists()


def test_other_agents(follow, capsys):
    assert "[mcp_servers.scipro]" in follow("agents.md")
    assert [row["answer"] for row in rows(Path("runs")) if row["model"] == "agent/solve"] == [42]
    assert len(list(Path("tasks").iterdir())) == 10
    assert len(re.findall(r"^-\d+\.\d+$", capsys.readouterr().out, re.MULTILINE)) == 2


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, (page.name, path, anchor)
