"""What a model, a provider or a user wrote stays text. The page has its own tests."""

import json

import nbformat
import pytest
from markdown_it import MarkdownIt

from tests.support.reports import CONTROLS, as_rows, printed, words

HARMLESS = {"text", "fence", "inline", "strong", "heading", "paragraph"}
TABLE = {"table", "thead", "tbody", "tr", "th", "td"}


def markup_in(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    return {token.type.removesuffix("_open").removesuffix("_close") for token in tokens}, tokens


@pytest.mark.parametrize("form", ["table", "csv", "json", "markdown", "html"])
def test_no_report_holds_a_control_character(hostile, form):
    text = printed("report", hostile, "--format", form, "--by", "tier,task,type,noise,resolution")
    assert "=1+1" in text and not any(control in text for control in CONTROLS)


@pytest.mark.parametrize("flags", [[], ["--full"], ["--attempt", 2]])
def test_a_transcript_holds_none_either(hostile, flags):
    text = printed("show", "A1", "--out", hostile, *flags)
    assert "[/bold][link=x]" in text and r"\x1b[2J" in text and r"\ud800" in text
    assert not any(control in text for control in CONTROLS)


def test_the_terminal_spells_out_markup_and_escapes(hostile):
    screen = words("report", hostile, columns=1000)
    assert "2 × error: =1+1 [/bold][link=x] </script>" in screen and r"\x1b[2J" in screen


def test_a_spreadsheet_finds_no_formula_and_negative_numbers_stay_numbers(hostile):
    answered, failed, *_ = rows = as_rows(hostile)
    assert len(rows) == 4
    assert all(failed[column].startswith("'=1+1") for column in ("model", "question", "reason"))
    assert answered["answer"] == answered["truth"] == "-2.5"


def test_json_keeps_the_text(hostile):
    (section,) = json.loads(printed("report", hostile, "--format", "json"))["sections"]
    assert "\x1b[2J" in section["failures"][0]["reason"]


def test_markdown_has_no_markup_but_ours(hostile):
    kinds, tokens = markup_in(printed("report", hostile, "--format", "markdown"))
    assert kinds == HARMLESS - {"strong"} | TABLE
    assert sum(token.type == "heading_open" and token.tag == "h1" for token in tokens) == 1
    cells = [token.content for token in tokens if token.type == "text"]
    row = cells[cells.index("n") + 1 :]
    assert "| `a` ``` ![b](c) *d*" in row[0] and row[1:4] == ["1.000", "1.000", "0.000"]


def test_a_notebook_has_no_markup_but_ours(hostile, tmp_path):
    said = printed("show", "A1", "--out", hostile, "--notebook", tmp_path / "n.ipynb")
    assert not any(control in said for control in CONTROLS)
    notebook = nbformat.read(tmp_path / "n.ipynb", 4)
    nbformat.validate(notebook)
    nbformat.write(notebook, tmp_path / "saved.ipynb")
    assert notebook.cells.pop().source.endswith("(attachment:answer.png)")
    for cell in notebook.cells:
        assert cell.cell_type == "code" or markup_in(cell.source)[0] <= HARMLESS
