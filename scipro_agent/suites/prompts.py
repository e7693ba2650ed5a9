"""The prompts of the three modes. They share the statement and differ in how the data arrive."""

from dataclasses import dataclass

from scipro_agent.datafiles.table import Table, header_cells
from scipro_agent.scoring.truth import Quantity
from scipro_agent.suites.question import Problem

_TABLE_LAYOUT = (
    "In a table, the first line holds a corner label, which names the axes as rows / columns, "
    "and then the axis value of each column. Every later line holds the axis value of one row, "
    "and then that row's data."
)
_CURVE_LAYOUT = "In a curve, the first line names the two columns. Every later line is one point."
_WHERE = "in the working directory of your `run_python` tool"
_ANSWER_FILE = (
    "Or write that object to answer.json in the working directory, and state no answer in your "
    "reply. The file counts even if your turns or your time run out, so keep your best answer so "
    "far in it."
)


@dataclass(frozen=True)
class Prompt:
    """A prompt in two parts, so that a transcript can keep the words without the tables."""

    words: str
    tables: str = ""

    @property
    def text(self) -> str:
        return self.words + self.tables


def text_prompt(problem: Problem) -> Prompt:
    """The statement, then every dataset as a table, as in section 3.2 of the paper."""
    if problem.is_named:
        words = [problem.statement, "The files follow, each under its name.", _json_reply(problem)]
        return Prompt("\n\n".join(words), _inline_files(problem))
    if (verbatim := problem.verbatim_prompt) is not None:
        _, _, tables = verbatim.partition(problem.statement)
        return Prompt(verbatim.removesuffix(tables), tables)
    data = f"The datasets follow as tab-separated text. {_layout(problem)}"
    return Prompt(_words(problem, data), _tables(problem))


def image_prompt(problem: Problem) -> Prompt:
    """The statement, and the axis values that a plot cannot show exactly. The plots follow it."""
    lines = [
        "The datasets follow as plots. In that of a table, the rows run upwards and the columns "
        "to the right, and each pixel is one number."
    ]
    for name, text in problem.datasets.items():
        table = Table.from_csv(text)
        axes = {"rows": table.rows, "columns": table.columns}
        spans = [
            f"{len(values)} {axis} from {values[0]:.10g} to {values[-1]:.10g}"
            for axis, values in axes.items()
            if values is not None
        ]
        lines.append(f"Dataset {name} has {' and '.join(spans)}.")
    return Prompt(_words(problem, "\n".join(lines)))


def sandbox_prompt(problem: Problem, *, inline_tables: bool = False) -> Prompt:
    """The statement, then the names and layout of the files."""
    if problem.is_named:
        return _named_sandbox_prompt(problem, inline_tables)
    files = ", ".join(f"Dataset {name} is {name}.csv" for name in problem.datasets)
    data = f"The data are comma-separated files {_WHERE}: {files}. {_layout(problem)}"
    if problem.examples:
        data += " The file examples.json maps the letter of each example to its answer."
    if not inline_tables:
        return Prompt(_words(problem, data))
    data += " The same datasets also follow as tab-separated text."
    return Prompt(_words(problem, data), _tables(problem))


def terminal_prompt(problem: Problem) -> Prompt:
    """The sandbox's prompt, for an agent that has a shell and leaves its answer in a file."""
    words = sandbox_prompt(problem).words.replace(_WHERE, "in /data")
    return Prompt(
        f"{words}\n\nYour reply is what you write to /data/answer.txt: nothing else that you say "
        "is scored. Python has NumPy, SciPy, pandas and matplotlib, and there is no network."
    )


def _named_sandbox_prompt(problem: Problem, inline_files: bool) -> Prompt:
    data = f"These files are {_WHERE}: {', '.join(problem.contents)}."
    if inline_files:
        data += " They also follow, each under its name."
    words = [problem.statement, data, _json_reply(problem), _ANSWER_FILE]
    return Prompt("\n\n".join(words), _inline_files(problem) if inline_files else "")


def _json_reply(problem: Problem) -> str:
    members = ", ".join(f'"{asked.name}": {_json_shape(asked)}' for asked in problem.quantities)
    return f"End your reply with a JSON object, in the form\nAnswer: {{{members}}}"


def _json_shape(quantity: Quantity) -> str:
    if quantity.form == "number":
        return "<number>"
    if quantity.form == "parts":
        return f"[[{', '.join(f'<{name}>' for name in quantity.fields)}], ...]"
    count = "" if quantity.length is None else f"{quantity.length} "
    return f"[<{count}numbers, separated by commas>]"


def _inline_files(problem: Problem) -> str:
    return "".join(
        f"\n\nFile {name}\n{content.decode().rstrip()}"
        for name, content in problem.contents.items()
    )


def _words(problem: Problem, data: str) -> str:
    paragraphs = [problem.statement, data]
    # A prompt written elsewhere has its own word on how to reply, which ours could contradict.
    if problem.verbatim_prompt is None:
        shape = (
            "<number>" if problem.quantity.form == "number" else "[<numbers, separated by commas>]"
        )
        paragraphs.append(f"End your reply with a last line of the form\nAnswer: {shape}")
    return "\n\n".join(paragraphs)


def _layout(problem: Problem) -> str:
    is_curve = (len(header_cells(text)) == 2 for text in problem.datasets.values())
    return " ".join(dict.fromkeys(_CURVE_LAYOUT if curve else _TABLE_LAYOUT for curve in is_curve))


def _tables(problem: Problem) -> str:
    return "".join(
        f"\n\nDataset {name}\n{_tab_separated(text)}" for name, text in problem.datasets.items()
    )


def _tab_separated(text: str) -> str:
    # The header is parsed, since a label may hold a comma.
    return "\t".join(header_cells(text)) + text[text.index("\n") :].rstrip().replace(",", "\t")
