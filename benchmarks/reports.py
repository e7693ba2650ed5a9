"""The speed of the terminal report, the size and speed of the page, and the intervals' coverage.

    python benchmarks/reports.py [terminal] [page] [plots] [coverage] [--keep DIR]

The stores hold real questions and made-up answers. With --keep they stay in DIR and are used again.
Times include start-up, and are the best of three. The exit status is 1 if a target is missed.
"""

import argparse
import io
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.suites.select import select
from scipro_agent.suites.selection import Selection
from tests.support.cli import COMMAND
from tests.support.coverage import SOLVERS, coverage
from tests.support.stores import StoreBuilder, transcript

MOST_SECONDS, MOST_PAGE_MB, TRIALS = 2, 25, 4000
WHOLE_SUITES = [(27, 1), (27, 2), (27, 5)]
SMALLEST_DESIGNS = [(15, 1), (8, 2), (3, 5), (1, 15)]


def timed(*arguments, runs=3):
    """The least wall-clock and CPU seconds of a command."""
    times = []
    for _ in range(runs):
        started, used = time.perf_counter(), cpu_of_children()
        subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        times.append((time.perf_counter() - started, cpu_of_children() - used))
    return np.min(times, axis=0)


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def crowded_store(folder, repeats):
    """Nine models in two modes and two baselines, on five seeds: 13,500 attempts a repeat."""
    random = np.random.default_rng(0)
    questions = list(select(Selection(seeds=tuple(range(5)))))
    with StoreBuilder(folder) as store:
        solvers = [store.solver(f"openai/m{n}", m) for n in range(9) for m in ("text", "sandbox")]
        solvers += [store.solver(f"baseline/{name}", "baseline") for name in ("classic", "guess")]
        for solver in solvers:
            store.attempts(solver, questions, lambda _: random.uniform(0.01, 1), costs=[0.01] * 3)
        # Copying is far quicker, and a report reads and scores each copy all the same.
        for table in ("attempts", "requests"):
            names = [row[1] for row in store.query(f"PRAGMA table_info({table})")]
            columns = ", ".join({"repeat": "?", "id": "NULL"}.get(name, name) for name in names)
            for repeat in range(1, repeats):
                copy = f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE repeat = 0"
                store.query(copy, repeat)


def terminal(folder):
    seconds = []
    for repeats in (1, 10):
        if not (store := folder / f"crowded-{repeats}").exists():
            crowded_store(store, repeats)
        wall, cpu = timed("report", store)
        target = 10 * seconds[0] if seconds else MOST_SECONDS
        seconds.append(wall)
        print(
            f"terminal, {13_500 * repeats:7,} attempts: {wall:.2f} s ({cpu:.2f} s of CPU); "
            f"target {target:.1f} s"
        )
    wall, cpu = timed("report", folder / "crowded-1", "--by", "tier,task,type,noise,resolution")
    print(f"terminal,  13,500 attempts, every breakdown: {wall:.2f} s ({cpu:.2f} s of CPU)")
    return seconds[0] <= MOST_SECONDS and seconds[1] <= 10 * seconds[0]


def plots(random):
    """Fits as a model draws them, no two alike."""
    from matplotlib.figure import Figure

    figure = Figure()
    x = np.linspace(-1, 1, 100)
    points, fit = figure.add_subplot(xlabel="k", ylabel="counts").plot(x, x**2, ".", x, 1 - x**2)
    while True:
        fit.set_ydata(peak := 1 / (1 + ((x - random.uniform(-0.5, 0.5)) / 0.1) ** 2))
        points.set_ydata(peak + random.normal(0, 0.05, x.size))
        figure.savefig(file := io.BytesIO(), format="png")
        yield file.getvalue()


def sandbox_store(folder):
    """The worst case for the page: each attempt has its own spectrum, six cells and a plot."""
    random = np.random.default_rng(0)
    code = Path(__file__).read_text()
    with StoreBuilder(folder) as store:
        solver = store.solver("openai/m", "sandbox")
        for question, plot in zip(
            select(Selection(seeds=tuple(range(10)))), plots(random), strict=False
        ):
            cells = [
                Cell(code[start : start + 800], str(random.random(60)), "ok", 1, (plot,) * (n == 5))
                for n, start in enumerate(random.integers(len(code) - 800, size=6))
            ]
            log = transcript(*cells, prompt=question.problem.statement)
            store.attempt(solver, question, random.uniform(0.01, 1), log=log, costs=[0.01] * 7)


def page(folder):
    from playwright.sync_api import sync_playwright

    if not (store := folder / "sandbox").exists():
        sandbox_store(store)
    file = folder / "report.html"
    wall, cpu = timed("report", store, "--format", "html", "--output", file, runs=1)
    megabytes, opening = file.stat().st_size / 1e6, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            tab = browser.new_page()
            started = time.perf_counter()
            tab.goto(file.as_uri())
            tab.wait_for_selector("#attempt image")
            opening.append(time.perf_counter() - started)
            tab.close()
    print(f"page, 1,350 attempts: {megabytes:.1f} MB; target under {MOST_PAGE_MB} MB")
    print(f"page, until an attempt is drawn: {min(opening):.2f} s; target {MOST_SECONDS} s")
    print(f"page, to make: {wall:.0f} s ({cpu:.0f} s of CPU)")
    return megabytes < MOST_PAGE_MB and min(opening) <= MOST_SECONDS


def many_plots(folder):
    """Two models' 270 attempts on the paper suite, with six plots each."""
    if not (store := folder / "plots").exists():
        drawn = plots(np.random.default_rng(0))
        with StoreBuilder(store) as built:
            for question in select(Selection()):
                for name in ("openai/a", "openai/b"):
                    cells = [Cell("plot()", "[1 plot.]", "ok", 1, (next(drawn),)) for _ in range(6)]
                    built.attempt(
                        built.solver(name, "sandbox"), question, 0.5, log=transcript(*cells)
                    )
    _, cpu = timed("report", store, "--output", file := folder / "plots.html")
    shown = file.read_text().count("data:image/webp") + file.read_text().count("data:image/png")
    print(f"plots, 270 attempts: {cpu:.1f} s of CPU, target 5; {shown:,} of 1,620 plots shown")
    return cpu < 5 and shown >= 1620 and file.stat().st_size < MOST_PAGE_MB * 1e6


def intervals(_folder):
    print(f"coverage of score / gain, {TRIALS:,} trials each; target 93–97% on 27 types")
    print("types seeds" + "".join(f"{solver:>16}" for solver in SOLVERS))
    found = {}
    for design in WHOLE_SUITES + SMALLEST_DESIGNS:
        found[design] = [coverage(solver, *design, TRIALS) for solver in SOLVERS]
        shares = "".join(f"   {score:.1%} / {gain:.1%}" for score, gain in found[design])
        print("{:5} {:5}".format(*design) + shares)
    naive, _ = coverage("middling", 27, 1, TRIALS, clustered=False)
    print(f"without clusters, 27 types, 1 seed, middling: {naive:.1%}")
    whole = np.array([found[design] for design in WHOLE_SUITES])
    return bool(whole.min() >= 0.93 and whole.max() <= 0.97)


def main():
    parts = {"terminal": terminal, "page": page, "plots": many_plots, "coverage": intervals}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--keep", type=Path, metavar="DIR")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        missed = [name for name in options.parts or parts if not parts[name](folder)]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
