"""SciPro Arena as a task of Inspect AI.

Our own loop, episode and scorer do the attempt. Only the model that they ask is Inspect's.
"""

from importlib.util import find_spec

if not find_spec("inspect_ai"):
    raise ModuleNotFoundError(
        "The task needs Inspect AI. Install it with: pip install 'scipro-agent[inspect]'",
        name="inspect_ai",
    )
