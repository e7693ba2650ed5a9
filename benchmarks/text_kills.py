"""`kill -9` on a text run at random moments, while 30% of its requests fail.

    python benchmarks/text_kills.py [--kills 20] [--seed 0]

The server counts the replies that it gives to each prompt. After each kill the store is read, as
it was left, and compared with those counts.
"""

import random
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from support import Loopback, Step, conclude, parser, start_harness

import scipro_agent
from scipro_agent.suites.prompts import text_prompt
from tests.support.loopback import Failure

CONCURRENCY = 4
SEEDS = range(4)
FLAGS = ["--mode", "text", "--resolution", 20, "--concurrency", CONCURRENCY]
FLAGS += ["--seed", ",".join(map(str, SEEDS))]


class FlakyModel:
    def __init__(self, seed):
        questions = scipro_agent.load_questions(seed=SEEDS, resolution=20)
        self.problems = {text_prompt(q.problem).text: q.problem.key for q in questions}
        self.asked, self.replies, self.failures = threading.Event(), Counter(), 0
        self._dice = random.Random(seed)

    def __call__(self, seen):
        self.asked.set()
        if self._dice.random() < 0.3:
            self.failures += 1
            broken = [Step("Answer: 2", broken=how) for how in ("drop", "end", "error")]
            return self._dice.choice([Failure(429), Failure(500), Failure(503), *broken])
        self.replies[self.problems[seen.prompt]] += 1
        # The server's own count is low for so small a table, and at 2,048 would look like a cut.
        return Step("Answer: 1", delay=0.05, input_tokens=len(seen.prompt))


def finished(out):
    attempts = scipro_agent.results(out)
    return set(attempts.problem[attempts.score.notna()])


def main():
    options = parser(__doc__, any_backend=False)
    options.add_argument("--kills", type=int, default=20)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    model, dice = FlakyModel(arguments.seed), random.Random(arguments.seed)
    done, lost, asked_again, unsaved = set(), 0, 0, []
    with tempfile.TemporaryDirectory() as folder, Loopback(model, log=False) as server:
        out = Path(folder, "runs")
        for _ in range(arguments.kills):
            model.asked.clear()
            model.replies.clear()
            harness = start_harness(server, out, *FLAGS)
            assert model.asked.wait(120), Path(f"{out}.log").read_text()
            time.sleep(dice.uniform(0, 0.6))
            assert harness.poll() is None, "The run ended before it could be killed."
            harness.kill()
            harness.wait()
            time.sleep(0.2)  # For the server to read what was already sent.
            before, done = done, finished(out)
            lost += len(before - done)
            asked_again += len(before & set(model.replies))
            unsaved.append(len(set(model.replies) - done))
            print(f"Killed with {len(done)} attempts saved and {unsaved[-1]} in flight")
        model.replies.clear()
        # An attempt may run out of tries, and is then left to the next run.
        ended = any(start_harness(server, out, *FLAGS).wait() == 0 for _ in range(3))
        assert ended, Path(f"{out}.log").read_text()
        asked_again += len(done & set(model.replies))
        requests, complete = server.count, finished(out) == set(model.problems.values())
        start_harness(server, out, *FLAGS).wait()
    print(f"{len(model.problems)} attempts, {requests} requests, {model.failures} of them failed")
    conclude(
        {
            "every finished attempt survives": not lost and complete,
            "no finished attempt is asked again": not asked_again,
            f"a kill loses at most the {CONCURRENCY} in flight": max(unsaved) <= CONCURRENCY,
            "a finished run asks nothing": server.count == requests,
        }
    )


if __name__ == "__main__":
    main()
