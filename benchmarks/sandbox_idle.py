"""A kernel that is left alone for five minutes still answers, with its variables.

python benchmarks/sandbox_idle.py [--seconds 300] [--sandbox docker]
"""

import time

from support import backend, conclude, parser

from scipro_agent.sandboxes.pool import Pool


def main():
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, default=300)
    arguments = options.parse_args()
    with Pool(backend(arguments.sandbox)) as pool, pool.lease({}) as sandbox:
        sandbox.run("kept = 41", 10)
        time.sleep(arguments.seconds)
        started = time.perf_counter()
        cell = sandbox.run("kept + 1", 10)
        elapsed = time.perf_counter() - started
    print(f"After {arguments.seconds:g} idle seconds: {cell.output!r} in {elapsed * 1000:.1f} ms")
    conclude({"the kernel answers, with its variables": cell.output == "42"})


if __name__ == "__main__":
    main()
