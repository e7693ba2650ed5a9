"""The sizes that both ends of the bridge's stream agree on.

The stream is JSON lines. The host opens with `{"files": {NAME: SIZE}, "output_characters": N,
"rlimits": {NAME: N}}` and the files' raw bytes, and the bridge answers `READY`. After that:

| The host sends | The bridge answers |
|---|---|
| `{"do": "run", "code", "timeout"}` | `{"output", "outcome", "seconds", "images", "data"}` |
| `{"do": "import", "module"}` | `READY` |
| `{"do": "pause"}`, `{"do": "resume"}`, during a cell | nothing |

In place of an answer, `{"fault": CAUSE}` says that the machine let the sandbox down.
"""

READY = b'{"ready": true}'

# The strictest provider takes 2,000 pixels a side and 5 MB an image, and 32 MB a request.
IMAGE_PIXELS = 1568
IMAGE_BYTES = 500_000
IMAGES_PER_CELL = 4
DATA_CHARACTERS = 2_000_000
