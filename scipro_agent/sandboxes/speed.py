"""How fast this machine computes, since a time limit buys more on a faster one."""

import functools
import time

_REFERENCE_SECONDS = 0.01
_REPEATS = 5


@functools.cache
def machine_speed() -> float:
    """The speed of one core: 1 if a fixed piece of work takes 10 ms, and 2 if it takes 5.

    It is the best of a few tries by CPU time, so that other jobs hardly change it.
    """
    return round(_REFERENCE_SECONDS / min(_seconds_of_work() for _ in range(_REPEATS)), 2)


def _seconds_of_work() -> float:
    """Work like a fit's, in NumPy and in plain Python. It avoids BLAS, which uses many threads."""
    import numpy as np

    grid = np.linspace(-5, 5, 4096)
    started, rounds = time.thread_time(), 0
    # Windows counts CPU time in steps of 16 ms, so the work is repeated for several of those.
    while (seconds := time.thread_time() - started) < 0.04:
        for width in range(1, 61):
            np.fft.rfft(np.exp(-(grid**2) / width) / (grid**2 + width))
        sum(number * number % 7 for number in range(80_000))
        rounds += 1
    return seconds / rounds
