"""Where a band runs in a picture. A width or a slope has no place of its own to be drawn at."""

import numpy as np

from scipro_agent.spectra.arrays import Array


def ridge(columns: Array, values: Array) -> Array:
    """The momentum of the brightest connected path from the first row to the last."""
    from scipy.ndimage import gaussian_filter, gaussian_filter1d

    height, width = values.shape
    smooth = gaussian_filter(np.nan_to_num(values), (height / 100, width / 40), mode="nearest")
    smooth -= smooth.min(axis=1, keepdims=True)
    smooth /= np.maximum(smooth.max(axis=1, keepdims=True), 1e-300)
    path = _brightest_path(smooth, reach=max(2, 2 * width // height))
    margin = height - 1
    # An odd reflection continues the slope, so smoothing does not bend the two ends.
    extended = np.pad(columns[path], margin, mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(extended, height / 30)[margin : margin + height])


def _brightest_path(brightness: Array, reach: int) -> list[int]:
    """By dynamic programming, moving at most `reach` columns from one row to the next."""
    from scipy.ndimage import maximum_filter1d

    totals = brightness.copy()
    for row in range(1, len(totals)):
        totals[row] += maximum_filter1d(totals[row - 1], 2 * reach + 1, mode="nearest")
    path = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        start = max(0, path[-1] - reach)
        path.append(start + int(total[start : path[-1] + reach + 1].argmax()))
    return path[::-1]
