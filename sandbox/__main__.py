"""`python -m scipro_sandbox RUNTIME_FOLDER`: serve one attempt, and leave when the host does."""

import gc
import json
import os
import sys
from pathlib import Path

from .guards import guard_bridge


def serve(runtime: Path) -> None:
    # Imports make little garbage and much work for the collector, which is off until they are done.
    gc.disable()
    from .bridge import Bridge, Host, MachineFault

    gc.freeze()
    gc.enable()
    host = Host()
    bridge = Bridge(host, runtime, host.request())
    try:
        bridge.serve()
    except MachineFault as fault:
        host.send(json.dumps({"fault": str(fault)}).encode())
    finally:
        bridge.close()


def main() -> int:
    guard_bridge()
    try:
        serve(Path(sys.argv[1]))
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        print(f"The bridge failed: {error!r}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main())  # There is nothing to save, so skip the interpreter's slow farewell.
