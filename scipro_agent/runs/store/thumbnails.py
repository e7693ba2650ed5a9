"""Small copies of a solver's plots. They are made as a plot is saved, which keeps reports quick."""

import io

from PIL import Image

SIZES = ((560, 50), (420, 35), (320, 30), (260, 25), (200, 20))
"""The longer side and the WebP quality, from the best to the smallest."""
USUAL_BYTES = 9000


def thumbnail(picture: bytes, most_bytes: int = USUAL_BYTES) -> bytes:
    """A WebP within this size if there is one, or else the smallest. Empty for a broken picture."""
    try:
        drawn = Image.open(io.BytesIO(picture), formats=["PNG", "WEBP"]).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return b""
    small = Image.alpha_composite(Image.new("RGBA", drawn.size, "white"), drawn).convert("RGB")
    for side, quality in SIZES:
        small.thumbnail((side, side), Image.Resampling.HAMMING, reducing_gap=1)
        small.save(file := io.BytesIO(), "WEBP", quality=quality, method=2)
        if file.tell() <= most_bytes:
            break
    return file.getvalue()
