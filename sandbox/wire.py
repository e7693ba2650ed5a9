"""The lines and sizes that both ends of the bridge's stream agree on.

The stream is JSON lines. The host opens with `{"output_characters": N, "cpus": N, "grace":
SECONDS, "rlimits": {NAME: N}, "folders": [FOLDER]}`, and the bridge answers `READY`. After that:

| The host sends | The bridge answers |
|---|---|
| `{"do": "save", "files": {NAME: SIZE}}`, then the raw bytes | `READY` |
| `{"do": "import", "module"}` | `READY` |
| `{"do": "run", "code", "timeout"}` | `CellRecord.reply()` |
| `{"do": "pause"}`, during a cell | `PAUSED`, unless the cell has ended |
| `{"do": "resume"}` | nothing |
| `{"do": "read", "name", "start", "size"}` | `{"content": BASE64 or null}` |

Before each answer, and twice a second while a cell runs, the bridge sends `{"memory_mb": N}`. That
counts the files in `folders`, which are kept in memory. In place of an answer, `{"fault": CAUSE}`
says that the machine let the sandbox down.
"""

READY = b'{"ready": true}'
PAUSED = b'{"paused": true}'

STDERR_MARK = b"\xff\0stderr\0\xfe"
"""Stands on both sides of each piece of sys.stderr, which shares stdout's pipe to stay in order."""
STDERR_CHARACTERS = 600
"""How much of stderr is shown even when stdout takes all the room."""
READ_BYTES = 1 << 20

# The strictest provider takes 2,000 pixels a side and 5 MB an image, and 32 MB a request.
IMAGE_PIXELS = 1568
IMAGE_BYTES = 500_000
IMAGES_PER_CELL = 4
DATA_CHARACTERS = 2_000_000
