"""What Igor's text and binary files share: the meaning of a wave's scaling."""

import re

from scipro_agent.datafiles.labels import as_one_name, tidy_label
from scipro_agent.datafiles.scan import Axis, even_axis

DIMENSIONS = "xyzt"


def scaled_axis(dimension: int, first: float, step: float, size: int, text: str) -> Axis:
    """An axis without values where the wave has Igor's default, which only numbers the points."""
    text = as_one_name(tidy_label(text))
    if (first, step, text) == (0, 1, ""):
        return Axis("", None)
    # Igor has one text for an axis. It is mostly a bare unit, and sometimes a whole label.
    is_label = not text or re.search(r"[ (\[]", text)
    label = text if is_label else f"{DIMENSIONS[dimension]} ({text})"
    return Axis(label, even_axis(first, step, size))
