"""A scripted model behind all three APIs, on a loopback port.

    def script(seen):
        if not seen.results:
            return Step(code="print(6 * 7)", reasoning="Let me work it out.")
        return f"Answer: {seen.results[-1]}"

    with Loopback(script) as server:
        cli("run", *server.flags("anthropic"), env=server.env)
        assert len(server.requests) == 2

A script takes a `Seen` and returns a string, a `Step` or a `Failure`, all described in `script.py`.
It runs on the server's threads. In place of a function, give one such value, or a list to play in
order, whose last item repeats. An exception in a script is raised again when the server closes.

`server.flags(prefix)` gives `--model` and `--base-url`, and `server.model(prefix)` a `Model`, for
any of `PREFIXES` (one for each API) or a preset. `server.env` holds the keys and the base URLs of
OpenAI and Anthropic, so several providers can share a run; `server.url` ends in `/v1`.

| Attribute, also an argument | Meaning |
|---|---|
| `script` | may be replaced at any time |
| `models` | the names that exist; by default any name does |
| `record` | more fields for each model's record, such as `shutdown_date` |
| `vision` | False refuses a request that holds an image |
| `window` | the context in tokens (two characters each); more is refused as the API refuses it |
| `keys` | the keys accepted; by default `KEYS`, and for Chat Completions none at all |
| `log` | False keeps `requests` and `traffic` empty, for benchmarks |
| `hold_batches` | while True, no batch ends; otherwise each ends when it is first polled |
| `batch_ending` | "completed", "expired", "cancelled" or "failed" (as a whole), for every request |
| `intercept` | a function of a `Received` that may return a Failure in place of any answer |
| `on_batch` | called with the id when a batch is accepted; a Failure returned loses the answer |

`server.requests` lists each `Seen` that reached the script, batched or not, and `server.count`
counts them even without the log. `server.traffic` lists every HTTP request as a `Received`,
`server.rejected` the reasons for which requests were refused as malformed, `server.batches` the
batches by id, and `server.most_at_once` the most requests that were in the script together.
"""

from tests.support.loopback.script import OVERFLOW, QUOTA, Failure, Seen, Step
from tests.support.loopback.server import KEYS, PREFIXES, Loopback, Received

__all__ = [
    "KEYS",
    "OVERFLOW",
    "PREFIXES",
    "QUOTA",
    "Failure",
    "Loopback",
    "Received",
    "Seen",
    "Step",
]
