import re

import scipro_agent
from tests.support.cli import cli_process


def test_the_version_and_the_list_of_commands():
    assert cli_process("--version").stdout == f"scipro-agent {scipro_agent.__version__}\n"
    commands = re.findall(r"^  (\w+)  ", cli_process("--help").stdout, re.MULTILINE)
    assert commands == [
        "run",
        "report",
        "compare",
        "show",
        "serve",
        "doctor",
        "questions",
        "store",
        "sandbox",
    ]


def test_the_shell_completes_flags_and_their_values():
    def completed(*words):
        typed = {"COMP_WORDS": " ".join(["scipro-agent", *words]), "COMP_CWORD": str(len(words))}
        return cli_process(env=typed | {"_SCIPRO_AGENT_COMPLETE": "complete_bash"}).stdout.split()

    assert completed("run", "--max-c") == ["--max-cost"]
    assert completed("run", "--sandbox", "b") == ["bubblewrap"]
