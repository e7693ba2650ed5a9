"""Time and memory of drawing a whole suite, and the size of its text prompts.

    python benchmarks/draw.py

Each case runs in a fresh process, imports included; the best of three is shown. The exit status is
1 if a target is missed.
"""

import json
import resource
import subprocess
import sys
import time

MOST_SECONDS, MOST_MEGABYTES = 3, 300
# 316 columns in place of about 100 make ten times the pixels.
CASES = [(suite, resolution) for suite in ("paper", "lab") for resolution in ("small", "316")]


def measure(suite, resolution):
    started = time.perf_counter()
    from scipro_agent.suites.drawing import draw_suite
    from scipro_agent.suites.prompts import text_prompt
    from scipro_agent.suites.selection import Selection

    pixels, prompts = 0, []
    for question in draw_suite(Selection(suite=suite, resolution=resolution)):
        for text in question.problem.datasets.values():
            pixels += text.count(",", text.index("\n"))
        prompts.append(len(text_prompt(question.problem).text))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": time.perf_counter() - started,
        "cpu": time.process_time(),
        "megabytes": peak / (1e6 if sys.platform == "darwin" else 1e3),
        "pixels": pixels,
        "prompts": f"{min(prompts):,} to {max(prompts):,}",
    }


def best_of_three(case):
    runs = [
        json.loads(subprocess.check_output([sys.executable, __file__, *case])) for _ in range(3)
    ]
    return min(runs, key=lambda run: run["seconds"])


def main():
    print("suite  resolution      pixels  wall s  CPU s    MB  prompt characters")
    results = {}
    for case in CASES:
        run = results[case] = best_of_three(case)
        print(
            f"{case[0]:7}{case[1]:10}{run['pixels']:12,}{run['seconds']:8.2f}{run['cpu']:7.2f}"
            f"{run['megabytes']:6.0f}  {run['prompts']}"
        )
    met = True
    for suite in ("paper", "lab"):
        small, large = results[suite, "small"], results[suite, "316"]
        pixels, seconds = (large[figure] / small[figure] for figure in ("pixels", "seconds"))
        print(f"{suite}: {pixels:.1f} times the pixels take {seconds:.1f} times as long")
        met &= small["seconds"] <= MOST_SECONDS and small["megabytes"] < MOST_MEGABYTES
        met &= seconds <= pixels
    print(f"Targets ({MOST_SECONDS} s, {MOST_MEGABYTES} MB, linear): {'met' if met else 'missed'}")
    return 0 if met else 1


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        sys.exit(main())
