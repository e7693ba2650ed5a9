"""The plots that solvers drew, shrunk until all of them fit the page."""

import io
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from PIL import Image

from scipro_agent.reports.page.pictures import address, encoded

_STEPS = ((800, 70), (560, 50), (420, 35), (320, 30), (260, 25), (200, 20))
"""The longer side and the WebP quality, from the best to the smallest."""
_TRIED_FIRST = 12
_MOST_THREADS = 8


def fitted_plots(plots: list[bytes], room: int) -> Iterator[str | None]:
    """Each plot within an equal share of `room` characters, or None where it cannot be."""
    share = _share(sorted(map(len, plots)), room * 3 // 4)
    large = [plot for plot in plots if len(plot) > share]
    # A search for each plot's best step would take several times as long, so a few settle it.
    steps = sorted(_shrunk(plot, share, 0)[1] for plot in large[:: len(large) // _TRIED_FIRST + 1])
    first_step = min(steps[len(steps) // 2], len(_STEPS) - 1) if steps else 0
    # Pillow lets other threads run while it works.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        yield from threads.map(partial(_fitted, size=share, first_step=first_step), plots)


def _share(ascending_sizes: list[int], room: int) -> int:
    """The most bytes for one plot, where the small ones leave what they do not need to the rest."""
    for done, size in enumerate(ascending_sizes):
        if size > (share := room // (len(ascending_sizes) - done)):
            return share
        room -= size
    return max(ascending_sizes, default=0)


def _fitted(png: bytes, size: int, first_step: int) -> str | None:
    return address(png, "png") if len(png) <= size else _shrunk(png, size, first_step)[0]


def _shrunk(png: bytes, size: int, first_step: int) -> tuple[str | None, int]:
    try:
        picture = _on_white(Image.open(io.BytesIO(png), formats=["PNG"]))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None, first_step
    for step, (side, quality) in list(enumerate(_STEPS))[first_step:]:
        picture.thumbnail((side, side), Image.Resampling.HAMMING, reducing_gap=1)
        if len(webp := encoded(picture, "WEBP", quality=quality, method=2)) <= size:
            return address(webp, "webp"), step
    return None, len(_STEPS)


def _on_white(drawn: Image.Image) -> Image.Image:
    drawn = drawn if drawn.mode == "RGBA" else drawn.convert("RGBA")
    if drawn.getchannel("A").getextrema()[0] != 255:
        drawn = Image.alpha_composite(Image.new("RGBA", drawn.size, "white"), drawn)
    return drawn.convert("RGB")
