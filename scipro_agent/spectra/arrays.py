"""The types that the physics is written in."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

Field = Callable[[Array, Array], Array]
"""An intensity, given a row of column coordinates and a column of row coordinates."""

Random = np.random.RandomState
"""NumPy freezes this generator's streams, so a seed gives the same data in every release."""
