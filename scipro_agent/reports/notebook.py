"""A sandbox attempt as a Jupyter notebook that runs again, with its data beside it."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat

from scipro_agent.errors import UsageError
from scipro_agent.reports.attempts import Match, Passage, output_title, passages
from scipro_agent.reports.formats import escaped, fenced, save
from scipro_agent.reports.methods import QUOTED_PACKAGES
from scipro_agent.reports.sheet import answer_picture
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Scoring
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Transcript

v4: Any = nbformat.v4

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PRINT_AS_THE_SANDBOX = """\
# Print tables at the sandbox's size. This cell is not the solver's.
import pandas

pandas.options.display.max_rows = pandas.options.display.max_seq_items = 1000
pandas.options.display.width = pandas.options.display.max_colwidth = 200
del pandas"""
_INTERRUPT_AFTER = """\
# Stop a cell where the sandbox's time limit did. This cell is not the solver's.
def interrupt_after(seconds, code):
    import _thread, signal, threading

    def interrupt():
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        else:
            _thread.interrupt_main()

    timer = threading.Timer(float(seconds), interrupt)
    timer.start()
    try:
        get_ipython().run_cell(code)
    finally:
        timer.cancel()


get_ipython().register_magic_function(interrupt_after, "cell")
del interrupt_after"""
_RESET = "# The kernel was restarted here, and its variables were lost.\n%reset -f"

_SURROGATE = re.compile("[\ud800-\udfff]")
_DATA_FOLDER = re.compile(r"""(?<=["'])/data(?=[/"'])""")


def save_notebook(match: Match, path: Path, scoring: Scoring) -> str:
    """Write the notebook and its data, and say what was written."""
    if match.attempt.solver.mode != "sandbox":
        raise UsageError(
            f"A notebook needs a sandbox attempt, and {match.title} is not one. "
            "Without --notebook, its transcript is printed."
        )
    problem, transcript = match.read()
    files = {path.parent / name: content for name, content in problem.files().items()}
    if path in files or path.is_dir():
        raise UsageError(f"{path} cannot hold the notebook. Name a file such as attempt.ipynb.")
    for file, content in files.items():
        if file.exists() and not (file.is_file() and file.read_bytes() == content):
            raise UsageError(
                f"{file} is already there, with other data. Nothing was written. Give the "
                f"notebook a folder of its own, such as {path.parent / path.stem / path.name}."
            )
    text = v4.writes(_notebook(match, problem, transcript, scoring))
    # Jupyter cannot save a lone surrogate again, so it is spelt out.
    save(path, _SURROGATE.sub(lambda found: f"\\\\u{ord(found[0]):x}", text).encode())
    for file, content in files.items():
        save(file, content)
    return f"Wrote {path} ({match.title}), with {', '.join(f.name for f in files)} beside it."


def _notebook(match: Match, problem: Problem, transcript: Transcript, scoring: Scoring) -> Any:
    cells = [_introduction(match, transcript), v4.new_code_cell(_PRINT_AS_THE_SANDBOX)]
    if any(cell.outcome == "interrupted" for cell in transcript.cells):
        cells.append(v4.new_code_cell(_INTERRUPT_AFTER))
    cells += [cell for passage in passages(transcript) for cell in _cells(passage)]
    facts = match.facts(problem, scoring, most=None)
    cells.append(_words("Result", "\n".join(f"{name}: {fact}" for name, fact in facts.items())))
    if not match.question.withheld:
        picture = answer_picture(problem, match.question.truth.answer, match.attempt.answer)
        attached = {"answer.png": {"image/png": base64.b64encode(picture).decode()}}
        image = "![The answer over the data](attachment:answer.png)"
        cells.append(v4.new_markdown_cell(image, attachments=attached))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), start=1):
        cell.execution_count = count
    return v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def _introduction(match: Match, transcript: Transcript) -> Any:
    pins = match.attempt.solver.settings.get("packages", {})
    used = [f"{name} {pins[name]}" for name in QUOTED_PACKAGES if name in pins]
    lines = [
        f"# {escaped(match.title)}",
        escaped(f"From {match.whereabouts}. The sandbox had {', '.join(used) or 'Python'}."),
        "**The code below is the solver's, and here it runs without a sandbox. Read it first.**",
    ]
    if any(_DATA_FOLDER.search(cell.code) for cell in transcript.cells):
        lines.append("Paths in `/data` have been changed to point at this notebook's folder.")
    return v4.new_markdown_cell("\n\n".join(lines))


def _words(title: str, text: str) -> Any:
    # In a fence, so that nothing a model wrote becomes a link, an image or HTML.
    return v4.new_markdown_cell(f"**{escaped(title)}**\n\n{fenced(text)}")


def _cells(step: Passage) -> Iterator[Any]:
    if not (cell := step.cell):
        yield _words(step.title, step.text)
    elif cell.outcome != "restarted":
        yield from [v4.new_code_cell(_RESET)] * cell.restarted_before
        yield _code(cell)
    else:
        yield _words(f"{step.title}, not run here because it ended the kernel", cell.code)
        yield _words(output_title(cell), cell.output)
        yield v4.new_code_cell(_RESET)


def _code(cell: Cell) -> Any:
    code = _DATA_FOLDER.sub(".", cell.code)
    if cell.outcome == "interrupted":
        code = f"%%interrupt_after {cell.seconds:.1f}\n{code}"
    # The tag lets a run go on past the error, as the attempt did.
    metadata = {} if cell.outcome == "ok" else {"tags": ["raises-exception"]}
    return v4.new_code_cell(code, outputs=list(_outputs(cell)), metadata=metadata)


def _outputs(cell: Cell) -> Iterator[Any]:
    # The notes are for the model's sake, and Jupyter would not print them.
    printed = cell.output.removesuffix(cell.notes).rstrip("\n")
    if printed := printed.removesuffix(cell.traceback.rstrip("\n")).rstrip("\n"):
        yield v4.new_output("stream", text=printed + "\n")
    if cell.data is not None:
        yield v4.new_output("display_data", {"text/plain": str(cell.data)})
    for image in cell.images:
        yield v4.new_output("display_data", {"image/png": base64.b64encode(image).decode()})
    if lines := cell.traceback.splitlines():
        name, _, value = lines[-1].partition(": ")
        yield v4.new_output("error", ename=name, evalue=value, traceback=lines)
