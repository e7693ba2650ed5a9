"""A simulator as a suite: the position of a Raman line on a fluorescence background.

scipro-agent run --suite examples/raman.py --seed 0-9 --model openai/gpt-6.2-sol
"""

import numpy as np
import pandas as pd

from scipro_agent import make_question

NOISE = [0.03, 0.1, 0.3]


def draw(rng, noise):
    shift = np.arange(440.0, 600.0)
    centre, half_width = rng.uniform(505, 535), rng.uniform(2, 5)
    line = 1 / (1 + ((shift - centre) / half_width) ** 2)
    fluorescence = rng.uniform(0.5, 2) * np.exp((shift - 440) / rng.uniform(200, 600))
    counts = 1000 * (line + fluorescence + noise * rng.normal(size=shift.size))
    spectrum = pd.Series(counts.round(), pd.Index(shift, name="Raman shift (1/cm)"), name="Counts")
    return make_question(
        spectrum,
        type="raman_peak",
        subject="It is a Raman spectrum of strained silicon.",
        quantity="position of the Raman line",
        unit="1/cm",
        form="number",
        gamma=0.3,
        answer=round(centre, 3),
    )
