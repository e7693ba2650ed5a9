"""`Environment`: the wait at `reset`, episodes for each core-minute, and the trainer's memory.

    python benchmarks/training.py [--episodes 1000] [--group 8] [--sandbox docker]

As in GRPO, a group of episodes shares each row. An episode runs one cell, which reads the test
dataset with NumPy. CPU time is the whole machine's, so nothing else should be running.
"""

import time
from itertools import islice
from statistics import median

import psutil
from support import conclude, parser

from scipro_agent import Environment, training_rows

CELL = "import numpy as np; np.loadtxt('D.csv', delimiter=',', skiprows=1)[:, 0].mean()"


def busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def main():
    options = parser(__doc__)
    options.add_argument("--episodes", type=int, default=1000)
    options.add_argument("--group", type=int, default=8)
    flags = options.parse_args()
    rows = (row for row in training_rows(questions="A1,B1") for _ in range(flags.group))
    waits, firsts, memory, began = [], [], [], busy_seconds()
    with Environment(sandbox=flags.sandbox) as environment:
        for number, row in enumerate(islice(rows, flags.episodes)):
            started = time.perf_counter()
            environment.reset(**row)
            waits.append(1000 * (time.perf_counter() - started))
            firsts += waits[-1:] * (number % flags.group == 0)
            environment.submit_answer(environment.run_python(CELL))
            environment.get_reward()
            memory.append(psutil.Process().memory_info().rss / 1e6)
    print(f"{60 * flags.episodes / (busy_seconds() - began):.0f} episodes for each core-minute")
    print(f"A reset that draws its question: {median(firsts):.0f} ms")
    early = memory[len(memory) // 5]
    conclude(
        {
            f"reset takes {median(waits):.1f} ms at the median, under 50": median(waits) < 50,
            f"memory is flat: {early:.0f} MB, then {memory[-1]:.0f}": memory[-1] < 1.1 * early,
        }
    )


if __name__ == "__main__":
    main()
