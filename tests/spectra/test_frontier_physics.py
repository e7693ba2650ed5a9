"""The physics of the frontier suite, each function against a route that shares no code with it."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.linalg import eigh
from scipy.optimize import minimize_scalar

from scipro_agent.spectra import atoms, bands, events, grains, hopping, jitter, pockets, ridges

K = np.linspace(-0.6, 0.6, 41)
ENERGY = np.linspace(-0.2, 0.005, 42).round(6)
MODES = bands.brightness_modes(ENERGY, 0.8, 0.05, 10)
BAND = np.array([0.1, 0.04, -0.04, 0.016, 0.6, *np.linspace(-1, 1, 10)])
POCKET = np.array([0.101, -0.052, 0.2, 0.06, -0.08, 0.02, 0.3, 0.2, -0.4, 0.1, 0.2])
CONTOUR = np.array([0.6, 0.05, -0.03, 0.02, 0.01, -0.01, 0.005])


@pytest.fixture
def random():
    return np.random.RandomState(0)


def differences(function, point, step=1e-6):
    nudges = step * np.eye(point.size)
    return np.array([function(point + nudge) - function(point - nudge) for nudge in nudges]) / (
        2 * step
    )


def test_spots_are_the_fourier_transform_of_the_atoms(random):
    sites, weights = random.randint(32, size=(9, 2)), random.choice([1.0, 2.0], 9)
    density = np.zeros((32, 32))
    np.add.at(density, tuple(sites.T), weights)
    orders = np.arange(-7, 8)
    expected = np.abs(np.fft.fft2(density)[np.ix_(orders, orders)]) ** 2
    assert atoms.spot_intensities(sites / 32, weights, orders) == pytest.approx(expected)


def test_spots_fade_by_the_stated_factor_at_the_stated_radius():
    fading = atoms.form_factor_squared(np.array([0.0, 3, 4]), 25, 5)
    assert [fading[0, 0], fading[1, 2], fading[0, 1] * fading[0, 2]] == pytest.approx(
        [1, 0.04, 0.04]
    )


def test_distances_are_to_the_nearest_image(random):
    positions, point = random.random_sample((50, 2)), np.array([0.95, 0.02])
    images = point + np.mgrid[-1:2, -1:2].reshape(2, -1).T
    expected = np.linalg.norm(positions[:, None] - images, axis=2).min(axis=1)
    assert atoms.cell_distances(positions, point) == pytest.approx(expected)


def test_a_bands_image_is_the_stated_formula():
    path = np.polyval(np.polyfit([0, -0.1, -0.2], BAND[:3], 2), ENERGY)
    width = 0.016 * (1 + 0.6 * (ENERGY / 0.2) ** 2)
    lorentzian = np.pi * width * stats.cauchy.pdf(K[:, None], path, width)
    assert bands.band_path(BAND, ENERGY) == pytest.approx(path)
    expected = (np.exp(BAND[5:] @ MODES) * lorentzian).T
    assert bands.band_intensity(BAND, K, ENERGY, MODES) == pytest.approx(expected)


def test_the_modes_add_up_to_the_stated_covariance():
    covariance = 0.8**2 * np.exp(-(np.subtract.outer(ENERGY, ENERGY) ** 2) / (2 * 0.05**2))
    assert pytest.approx(covariance, abs=1e-5) == MODES.T @ MODES


@pytest.mark.parametrize("driver", ["ev", "evr", "evx"])
def test_the_modes_are_the_same_whatever_finds_the_eigenvectors(driver, monkeypatch):
    def other_eigh(matrix):
        values, vectors = eigh(matrix, driver=driver)
        return values, vectors * (-1) ** np.arange(len(values))

    monkeypatch.setattr(np.linalg, "eigh", other_eigh)
    assert (bands.brightness_modes(ENERGY, 0.8, 0.05, 10) == MODES).all()


def test_a_pockets_image_is_the_stated_formula():
    z = (K - 0.101) + 1j * (K[:, None] + 0.052)
    phi, elongation, direction = np.angle(z), 0.1, np.arctan2(-0.08, 0.06) / 2
    contour = 0.2 * (1 + elongation * np.cos(2 * (phi - direction)))
    log = (
        0.3 + 0.2 * np.cos(phi) - 0.4 * np.sin(phi) + 0.1 * np.cos(2 * phi) + 0.2 * np.sin(2 * phi)
    )
    expected = np.exp(log) / (1 + ((np.abs(z) - contour) / 0.02) ** 2)
    assert pockets.pocket_intensity(POCKET, K, K) == pytest.approx(expected)


def test_derivatives_are_the_slopes_of_the_images():
    slopes = differences(lambda band: bands.band_intensity(band, K, ENERGY, MODES), BAND)
    images, factors = (
        bands.band_derivatives(BAND, K, ENERGY, MODES),
        bands.band_row_factors(ENERGY, MODES),
    )
    products = [image * rows[..., None] for image, rows in zip(images, factors, strict=True)]
    assert np.allclose(np.concatenate(products), slopes, atol=1e-5)
    slopes = differences(lambda pocket: pockets.pocket_intensity(pocket, K, K), POCKET)
    assert np.allclose(pockets.pocket_derivatives(POCKET, K, K), slopes, atol=1e-5)


def test_the_backgrounds_terms_run_from_minus_one_to_one():
    terms = ridges.quadratic_terms(np.array([2.0, 3, 6]), np.array([-1.0, 0]))
    assert terms[:, 0, 1].tolist() == [1, -0.5, -1, 0.25, 0.5, 1]


@pytest.mark.parametrize("mean", [3.0, 9e4, 2e5, 1e10])
def test_counts_are_poisson_and_ignore_the_last_bits_of_their_mean(mean):
    means = mean * np.random.RandomState(1).uniform(1, 1.05, 20_000)
    counts, again = (
        ridges.poisson_counts(np.random.RandomState(0), means * factor) for factor in (1, 1 + 1e-15)
    )
    assert (counts == again).all()
    scaled = (counts - means) / np.sqrt(means)
    assert [scaled.mean(), scaled.var()] == pytest.approx([0, 1], abs=0.04)
    assert stats.skew(scaled) == pytest.approx(mean**-0.5, abs=0.06)


def test_the_fisher_matrix_is_that_of_the_derivatives_written_out(random):
    expected = 1 + random.random_sample((20, 9))
    groups = [
        ridges.Derivatives(random.normal(size=(count, 20, 9)), random.normal(size=(size, 20)))
        for count, size in [(3, 2), (3, 1), (2, 1)]
    ]
    design = np.array(
        [
            (image * factor[:, None] / np.sqrt(expected)).ravel()
            for group in groups
            for factor in group.factors
            for image in group.images
        ]
    )
    found = ridges.fisher_matrix(groups, expected)
    assert np.triu(found) == pytest.approx(np.triu(design @ design.T))


def test_ridge_errors_are_those_of_least_squares(random):
    design = random.normal(size=(180, 7))  # Ridge i has the columns i and i + 3.
    design[:, 1] += design[:, 0]
    brighten, loose = np.array([1.0, 0]), np.full(2, 1e6)
    errors = ridges.ridge_errors(np.triu(design.T @ design), loose, brighten, loose[:1])
    assert errors.covariance[1] == pytest.approx(np.linalg.inv(design.T @ design)[1::3, 1::3])
    left_over = np.linalg.lstsq(design[:, [1, 2, 4, 5, 6]], design[:, 0])[1]
    assert errors.deletion_cost[0] == pytest.approx(left_over[0])


def test_frames_catch_a_poisson_number_and_empty_ones_are_left_out(random):
    counts = np.bincount(events.frame_numbers(random, 100_000, 2.0))
    expected = stats.poisson.pmf(range(6), 2) / stats.poisson.sf(0, 2) * (np.arange(6) > 0)
    assert np.bincount(counts)[:6] / counts.size == pytest.approx(expected, abs=0.006)


def test_choices_follow_their_weights(random):
    chosen = events.choose(random, np.array([1.0, 3, 4]), 50_000)
    assert np.bincount(chosen) / 50_000 == pytest.approx([1 / 8, 3 / 8, 1 / 2], abs=0.006)


def contour(angle, coefficients=CONTOUR):
    waves = (coefficients[1::2] - 1j * coefficients[2::2]) * np.exp(
        2j * np.multiply.outer(angle, [1, 2, 3])
    )
    return coefficients[0] + waves.real.sum(axis=-1)


def test_a_contours_sizes_are_its_extremes_and_its_area():
    k = contour(np.linspace(0, 2 * np.pi, 50_000))
    area = quad(lambda angle: contour(angle) ** 2 / 2, 0, 2 * np.pi)[0]
    expected = [k.min(), np.sqrt(area / np.pi), k.max()]
    assert grains.contour_sizes(CONTOUR) == pytest.approx(expected, abs=1e-5)


def test_contours_are_compared_at_their_best_turn():
    other, angle = CONTOUR[[0, 2, 1, 3, 4, 6, 5]] + 0.01, np.linspace(0, np.pi, 100, endpoint=False)
    rms = [
        np.sqrt(np.mean((contour(angle + turn) - contour(angle, other)) ** 2))
        for turn in np.linspace(0, np.pi, 500)
    ]
    assert grains.contour_distance(CONTOUR, other[None]) == pytest.approx([min(rms)], abs=1e-4)


def test_a_grains_electrons_lie_on_one_turned_contour_or_fill_the_ring(random):
    def emitted(background):
        powder = grains.Powder(CONTOUR[None], np.ones(1), 0.012, background, (0.3, 0.9))
        kx, ky = powder.emit(random, np.zeros(4000, int))
        return np.hypot(kx, ky), np.arctan2(ky, kx)

    k, angle = emitted(0)

    def rms(turn):
        return np.sqrt(np.mean((k - contour(angle - turn)) ** 2))

    start = min(np.linspace(0, np.pi, 60), key=rms)
    assert minimize_scalar(rms, (start, start + 0.01)).fun == pytest.approx(0.012, rel=0.04)
    assert stats.kstest(emitted(1)[0] ** 2, stats.uniform(0.09, 0.72).cdf).pvalue > 0.01


def test_jitters_bands_are_cosine_series():
    one, other = np.array([-1, 0.2, -0.1, 0.05]), np.array([-0.8, 0.1, 0.1, 0])
    k = (np.arange(200) + 0.5) / 200 * 0.8
    first, second = (
        np.polynomial.chebyshev.chebval(np.cos(np.pi * k / 0.8), c) for c in (one, other)
    )
    assert jitter.band_energy(one, k, 0.8) == pytest.approx(first)
    assert jitter.band_distance(one, other[None]) == pytest.approx(
        [np.sqrt(np.mean((first - second) ** 2))]
    )


def test_a_shots_electrons_lie_on_the_bands_in_the_stated_shares(random):
    coefficients = np.array([[-0.5, 0.1], [-1.5, 0.0]])
    structure = jitter.BandStructure(coefficients, np.array([1.0, 2]), 0.006, 0.25, 0.8, 2)
    energy, k = structure.emit(random, 50_000)
    misses = energy + 0.5 - 0.1 * np.cos(np.pi * k / 0.8), energy + 1.5
    shares = [np.mean(np.abs(miss) < 0.006) for miss in misses]
    assert shares == pytest.approx(np.array([0.25, 0.5]) * 0.6827 + 0.25 * 0.006, abs=0.006)


def test_offsets_are_shared_within_a_shot_and_average_to_zero_over_shots(random):
    shot = np.repeat(np.arange(5000), 1 + np.arange(5000) % 3)
    offsets = jitter.shot_offsets(random, shot, 0.25)
    by_shot = offsets[np.searchsorted(shot, np.arange(5000))]
    assert (offsets == by_shot[shot]).all()
    assert by_shot.mean() == pytest.approx(0, abs=1e-12)
    assert by_shot.std() == pytest.approx(0.25, rel=0.03)


def test_bands_are_the_levels_of_a_periodic_cluster(random):
    hoppings, one, step = random.normal(size=(4, 2, 2)), np.eye(3), np.roll(np.eye(3), 1, axis=1)
    moves = [(one, one, one), (step, one, one), (one, step, one), (one, one, step)]
    half = sum(
        np.kron(np.kron(np.kron(x, y), z), t) for (x, y, z), t in zip(moves, hoppings, strict=True)
    )
    momenta = 2 * np.pi / (3 * 4.0) * np.mgrid[:3, :3, :3].reshape(3, -1).T
    levels = np.sort(hopping.band_energies(hoppings, -1.5, momenta, 4.0), axis=None)
    assert levels == pytest.approx(np.linalg.eigvalsh(half + half.T) - 1.5)


def test_cuts_and_the_gold_edge_are_the_stated_integrals():
    experiment = hopping.Photoemission(0.05, 0.02, 100, 0.03, 0.004)
    energies, levels = np.array([-0.6, -0.28, 0.0, 0.06]), np.array([-0.3, -0.02])

    def resolved(spectrum):
        omega = np.linspace(-1, 0.5, 6001)
        occupied = spectrum(omega) / (np.exp(omega / (8.617333e-5 * 100)) + 1)
        return np.trapezoid(occupied * stats.norm.pdf(energies[:, None] - 0.05, omega, 0.02), omega)

    def lines(omega):
        width = 0.03 + 0.004 * np.abs(omega)
        return 0.2 + sum(0.03 * width / ((omega - level) ** 2 + width**2) for level in levels)

    assert experiment.edge(energies) == pytest.approx(resolved(np.ones_like), rel=1e-4)
    assert experiment.cut(energies, levels[None], 0.2)[:, 0] == pytest.approx(
        resolved(lines), rel=1e-4
    )
