"""The scores that the SciPro Arena paper reports. They are on other questions than ours."""

from typing import NamedTuple


class Published(NamedTuple):
    solver: str
    score: float
    noiseless: float
    noiseless_is_approximate: bool = False


PUBLISHED = (
    Published("the authors' fitting code, with chosen windows", 0.37, 0.55),
    Published("best model with an interpreter (February 2026)", 0.23, 0.39),
    Published("o3, text", 0.13, 0.20, noiseless_is_approximate=True),
    Published("Gemini 2.5 Pro, text", 0.11, 0.20, noiseless_is_approximate=True),
    Published("Qwen3, text", 0.09, 0.18),
)
CAVEAT = (
    "From the SciPro Arena paper, on the authors' own questions and scorer. "
    "Scores on other questions, such as the built-in suites, do not compare directly."
)
