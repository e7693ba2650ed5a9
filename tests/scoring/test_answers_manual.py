import re
from pathlib import Path

from scipro_agent.scoring.answers import NoAnswer, read_answer

MANUAL = Path(__file__).parents[2] / "docs" / "scoring.md"
ROW = re.compile(r"^\| `(.+)` \| (.+) \|$", re.MULTILINE)


def read(reply, form, length):
    try:
        return str(read_answer(reply, form, length, "eV", test="D"))
    except NoAnswer as reason:
        return str(reason)


def test_the_manuals_replies_are_read_as_it_says():
    numbers, lists = map(ROW.findall, MANUAL.read_text("utf-8").split("For a list of three"))
    assert numbers
    assert lists
    assert [(reply, read(reply, "number", 1)) for reply, _ in numbers] == numbers
    assert [(reply, read(reply, "per_row", 3)) for reply, _ in lists] == lists
