"""`store forget`, `reread`, `verify` and `seed`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scipro_agent.cli import options
from scipro_agent.errors import UsageError
from scipro_agent.terminal import printable

if TYPE_CHECKING:
    from scipro_agent.reports.attempts import Match
    from scipro_agent.runs.store.records import Records
    from scipro_agent.suites.selection import Selection

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The store.")]
Yes = Annotated[bool, typer.Option("--yes", help="Make the change without asking.")]
_RUNS = Path("runs")
_MOST_LINES = 40


@app.command()
def forget(
    folder: Folder = _RUNS,
    model: options.Models = None,
    mode: options.Mode = None,
    why: options.Why = None,
    yes: Yes = False,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Remove attempts, so that the next run does them again. What they cost stays on the bill."""
    from scipro_agent.reports.show import print_matches
    from scipro_agent.reports.wording import count
    from scipro_agent.runs.store.writer import Store

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    _, matches = _select(folder, selection, model, mode, why)
    attempts = count(len(matches), "attempt")
    print_matches(matches, f"{attempts} to forget", "Reports will say that some were redone.")
    if _confirmed(f"Forget {attempts}?", yes):
        with Store(_folder_of(folder)) as store, store.transaction():
            for match in matches:
                store.forget(match.attempt.key)
        print(f"Forgot {attempts}. The same run command does them again.")


@app.command()
def reread(
    folder: Folder = _RUNS,
    model: options.Models = None,
    mode: options.Mode = None,
    yes: Yes = False,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Read the stored replies with today's reader. It first shows what would change."""
    from scipro_agent import audit
    from scipro_agent.reports.wording import count, score
    from scipro_agent.runs.store.reader import StoreReader
    from scipro_agent.runs.store.writer import Store

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    scored = [m for m in _select(folder, selection, model, mode)[1] if m.attempt.scored]
    with StoreReader(folder.expanduser()) as reader:
        changes = [each for each in audit.reread(reader, scored) if isinstance(each, audit.Change)]
    for change in changes:
        truth, answer = change.match.question.truth, change.outcome.answer
        before = change.match.attempt.score(truth, "standard")
        after = 0.0 if answer is None else truth.score(answer)
        print(printable(f"{change} (score {score(before)} to {score(after)})."))
    print(f"Of {count(len(scored), 'scored attempt')}, {len(changes):,} would change.")
    if changes and _confirmed("Change them?", yes):
        with Store(_folder_of(folder)) as store, store.transaction():
            for change in changes:
                store.amend_attempt(change.match.attempt.key, change.outcome)
        print(f"Changed {count(len(changes), 'attempt')}.")


@app.command()
def verify(
    folder: Folder = _RUNS,
    model: options.Models = None,
    mode: options.Mode = None,
    replay: Annotated[bool, typer.Option("--replay", help="Also run the cells again.")] = False,
    against: Annotated[
        str | None, typer.Option(metavar="PATH", help="Your copy of its folder or simulator.")
    ] = None,
    sandbox: Annotated[
        Literal["auto", "docker", "bubblewrap"], typer.Option(help="For --replay.")
    ] = "auto",
    packages: options.Packages = None,
    suite: options.Suite = None,
    questions: options.Questions = None,
    noise: options.Noise = None,
    seed: options.Seed = None,
    resolution: options.Resolution = None,
    intensity: options.Intensity = None,
    rung: options.Rung = None,
) -> None:
    """Check a store that was sent to you. It exits with 1 where it finds a mismatch."""
    from scipro_agent import audit
    from scipro_agent.runs.settings import validate
    from scipro_agent.runs.store.reader import StoreReader

    selection = options.selection(suite, questions, noise, seed, resolution, intensity, rung)
    settings = validate({"sandbox": sandbox, "packages": packages})
    records, matches = _select(folder, selection, model, mode)
    with StoreReader(folder.expanduser()) as reader:
        found = audit.verify(reader, records, matches, selection.seeds, against)
        if replay:
            audit.replay(reader, matches, settings, found, options.say)
    for mismatch in found.mismatches[:_MOST_LINES]:
        print(printable(f"Mismatch: {mismatch}."))
    print("Checked: " + "; ".join(f"{n:,} {what}" for what, n in found.checked.items()) + ".")
    for what, number in found.unchecked.items():
        print(f"Not checked: {number:,} {what}.")
    if not replay and any(match.attempt.cells for match in matches):
        print("Not checked: the output of cells. --replay runs them again.")
    print(audit.CANNOT_FIND)
    print(f"Mismatches: {len(found.mismatches):,}." if found.mismatches else "No mismatch.")
    raise typer.Exit(1 if found.mismatches else 0)


@app.command("seed")
def print_seeds(
    folder: Folder = _RUNS,
    commitment: Annotated[
        bool, typer.Option("--commitment", help="The text whose hash a public report gives.")
    ] = False,
    suite: options.Suite = None,
    seed: options.Seed = None,
) -> None:
    """Print the store's seeds, the secret ones too. Whoever has them has the answers."""
    from scipro_agent.reports.report import select_records
    from scipro_agent.runs import secret_seeds
    from scipro_agent.suites.selection import is_secret

    selection = options.selection(suite, None, None, seed, None, None, None)
    records = select_records([folder.expanduser()], selection)
    seeds = sorted({q.label.seed for q in records.questions if q.label.seed is not None})
    if not seeds:
        raise UsageError("These questions have no seed.")
    if commitment:
        print(secret_seeds.commitment(seeds).text)
    else:
        print(",".join(str(secret_seeds.real_seed(s) if is_secret(s) else s) for s in seeds))


def _select(
    folder: Path,
    selection: "Selection",
    models: list[str] | None,
    mode: str | None,
    why: list[str] | None = None,
) -> tuple["Records", list["Match"]]:
    from scipro_agent.reports.attempts import find_matches
    from scipro_agent.reports.report import select_records

    records = select_records([folder.expanduser()], selection, models or ())
    reasons = options.comma_list("--why", why, str, "reasons such as no_answer")
    return records, find_matches(records, None, mode, reasons)


def _folder_of(store: Path) -> Path:
    from scipro_agent.runs.store.reader import FILE_NAME

    if (store := store.expanduser()).is_file() and store.name != FILE_NAME:
        raise UsageError(f"To change {store}, put it in a folder as {FILE_NAME}, and name that.")
    return store.parent if store.is_file() else store


def _confirmed(question: str, yes: bool) -> bool:
    if yes or (sys.stdin.isatty() and typer.confirm(question)):
        return True
    print("Nothing was changed. --yes makes the change.")
    return False
