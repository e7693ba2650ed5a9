"""The prompts of the two modes. They share the statement and differ in how the data arrive."""

from dataclasses import dataclass

from scipro_agent.suites.question import Problem

_LAST_LINE = "End your reply with a last line of the form `Answer: …`."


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
    return Prompt(f"{problem.statement}\n{_LAST_LINE}", _tables(problem))


def sandbox_prompt(problem: Problem, *, inline_tables: bool = False) -> Prompt:
    """The statement, then the names and layout of the files."""
    files = ", ".join(f"{name}.csv" for name in problem.datasets)
    words = f"{problem.statement}\nThe datasets are the files {files}.\n{_LAST_LINE}"
    return Prompt(words, _tables(problem) if inline_tables else "")


def _tables(problem: Problem) -> str:
    return "".join(
        f"\n\nDataset {name}\n" + text.rstrip().replace(",", "\t")
        for name, text in problem.datasets.items()
    )
