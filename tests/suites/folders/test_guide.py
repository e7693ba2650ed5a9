"""The example of docs/your-data.md, with its files and commands taken from the page."""

import re
import shlex
from pathlib import Path

import pytest

from scipro_agent.suites.folders.spec import QuestionKeys
from tests.support.cli import cli
from tests.support.loopback import Loopback, Step
from tests.support.runs import rows

PAGE = (Path(__file__).parents[3] / "docs" / "your-data.md").read_text(encoding="utf-8")


def model(seen):
    """In text mode it is off by γ. With the tool, it looks the answer up in the clean file."""
    if seen.tool is None:
        assert "\nTemperature (K)\tResistance (Ω)\n8.6\t0\n" in seen.prompt
        return "Answer: 9.25 K"
    if not seen.results:
        return Step(code="print(open('A.csv').read().splitlines()[4].split(',')[0])")
    return f"Answer: {seen.results[-1]}"


@pytest.mark.docker
def test_from_a_csv_file_to_a_report(tmp_path):
    for name, content in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", PAGE, re.M | re.S):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    with Loopback(model) as server:
        for line, shown in re.findall(r"^\$ scipro-agent (.*?)\n(.*?)(?=^[$`])", PAGE, re.M | re.S):
            command, _, target = line.partition(" > ")
            printed = cli(*shlex.split(command), env=server.env, cwd=tmp_path).stdout
            assert not shown or printed == shown
            assert not target or "niobium" in printed
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")
    scores = {(row["model"], row["mode"]): row["score"] for row in rows(tmp_path / "runs")}
    expected = {("openai/gpt-6.2-sol", "text"): 0.5, ("openai/gpt-6.2-sol", "sandbox"): 1}
    assert scores == pytest.approx(expected | {("script/midpoint.py", "sandbox"): 1}, abs=0.001)


def test_the_page_lists_every_key():
    first_cells = " ".join(re.findall(r"^\| (`.*?`) \|", PAGE, re.M))
    assert set(QuestionKeys.model_fields) <= set(re.findall(r"`(\w+)`", first_cells))
