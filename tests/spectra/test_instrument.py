import numpy as np
import pytest
from scipy.special import voigt_profile

from scipro_agent.spectra.beamline import detector_response, matrix_element
from scipro_agent.spectra.blur import Smear, blurred
from scipro_agent.spectra.noise import counting_noise, spot_noise


def smear(span, pixels, sigma):
    return Smear(np.linspace(0, span, pixels), sigma, sigma / 2)


def test_blurring_darkens_no_border():
    flat = blurred(lambda k, w: np.ones_like(k + w), smear(1, 20, 0.005), smear(0.2, 11, 0.003))
    assert flat == pytest.approx(np.ones((11, 20)))


def test_a_line_narrower_than_a_pixel_blurs_into_a_voigt_profile():
    across = smear(1, 51, 0.005)
    line = blurred(
        lambda k, w: 0.004 / np.pi / ((k - 0.507) ** 2 + 0.004**2) + 0 * w,
        across,
        smear(0.2, 3, 0.003),
    )
    assert line[0] == pytest.approx(voigt_profile(across.pixels - 0.507, 0.005, 0.004), rel=1e-3)


def spots(across, down, occupation=None, seed=0):
    occupation = np.ones_like(down.fine) if occupation is None else occupation
    return spot_noise(np.random.RandomState(seed), across, down, occupation, 20_000, 0.5)


def test_spots_have_the_variance_and_the_size_that_their_settings_imply():
    noise = spots(smear(2, 201, 0.01), smear(0.3, 61, 0.005))
    # Campbell's theorem, for amplitudes with a mean square of 13/12.
    variance = 13 / 12 / (20_000 / 0.6 * 4 * np.pi * 0.01 * 0.005)
    assert noise.mean() == pytest.approx(1)
    assert noise.var() == pytest.approx(variance, rel=0.1)
    for one, other in ((noise[:, :-2], noise[:, 2:]), (noise[:-2], noise[2:])):
        assert np.corrcoef(one.ravel(), other.ravel())[0, 1] == pytest.approx(np.exp(-1), abs=0.06)
    assert noise[[0, -1]].mean() == pytest.approx(1, abs=0.07)


def test_spots_keep_to_the_occupied_states():
    down = smear(0.3, 61, 0.005)
    noise = spots(smear(2, 50, 0.01), down, occupation=(down.fine < 0.15) * 1.0)
    assert noise[40:].max() == 0 < noise[:20].min()


def test_a_finer_grid_shows_the_same_spots():
    coarse, fine = (spots(smear(1, n, 0.01), smear(0.2, n, 0.005)) for n in (21, 41))
    assert fine[::2, ::2] / fine[0, 0] == pytest.approx(coarse / coarse[0, 0])


def test_a_mean_that_underflows_does_not_shift_the_counts_after_it():
    first, second = (
        counting_noise(np.random.RandomState(0), np.array([tiny, *[5.0] * 20]))
        for tiny in (0, 1e-17)
    )
    assert first.tolist() == second.tolist()


def test_brightness_keeps_to_its_contrast_and_lets_no_replica_outshine_the_main_band():
    x = np.linspace(0, 1, 51)
    surfaces = [matrix_element(np.random.RandomState(seed), x, x, 3) for seed in range(100)]
    assert max(m.max() / m.min() for m in surfaces) == pytest.approx(3, rel=1e-3)
    for brightness in surfaces:
        assert np.abs(np.log(brightness[:, 10:] / brightness[:, :-10])).max() < -np.log(0.7)


def test_the_detector_has_uneven_columns_and_dead_and_hot_pixels():
    seen = detector_response(np.random.RandomState(1), np.ones((30, 400)), 0.03, 5, hot=2)
    gains = np.median(seen, axis=0)
    assert gains.std() == pytest.approx(0.03, rel=0.15)
    faults = seen[seen != gains]
    assert (len(faults), set(faults)) == (5, {0, 2})
