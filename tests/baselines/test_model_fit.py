"""model-fit recovers a known truth, from our generator and from one that it shares nothing with."""

from dataclasses import replace

import numpy as np
import pytest
from scipro_baselines.model_fit import FitFailed, solve
from scipy import special

from scipro_agent.scoring.truth import lorentzian
from scipro_agent.suites.catalog import recipes
from scipro_agent.suites.drawing import draw_suite
from scipro_agent.suites.selection import Selection
from tests.support.beamline import Beamline, Scan, experiment, peak, write_folder

COUNTING = Beamline(omega=(-0.35, 0.08, 48), k=(-0.1, 0.7, 44), peak=4000)
CLEAN = replace(COUNTING, blur=(0.001, 0.001), background=0, peak=1e6)
# As the paper describes its files: the last row just above E_F, rounded energies, noise in spots.
PAPER = Beamline(
    omega=(-0.22, 0.002, 57),
    k=(0.3, 1.6, 100),
    fermi=7.3137,
    thermal=0.004,
    blur=(0.003, 0.005),
    border="constant",
    background=0,
    spots=0.05,
)
WIDE = Beamline(
    omega=(-0.6, 0.35, 230), k=(-0.9, -0.2, 180), fermi=0, thermal=0.02, background=0.4, fan=0.2
)


def score(question_type, answer, truth):
    """Under the benchmark's own widths."""
    if question_type.endswith("_vF"):
        gamma = 0.02 * abs(truth)
    elif question_type.startswith(("B1", "B2", "B3", "C")):
        gamma = 0.005
    else:
        gamma = 0.03 if question_type.startswith("E") else 0.003
    return lorentzian(answer, truth, gamma)


def measured(spectral_function, beamline=COUNTING):
    return beamline.measure(spectral_function, np.random.default_rng(0))


@pytest.mark.parametrize("question_type", recipes())
def test_every_type_has_a_model(tmp_path, question_type):
    blank = Scan(np.arange(9), np.arange(9), np.zeros((9, 9)))
    with pytest.raises(FitFailed, match="no intensity"):
        solve(write_folder(tmp_path, blank), question_type)


# The other types share these models, or those of the tests below.
@pytest.mark.parametrize("question_type", ["B6", "C2", "C4", "D1_L5", "D2", "E3"])
def test_the_truth_is_found_from_counts_with_the_fermi_level_inside(tmp_path, question_type):
    scan, truth = experiment(question_type, COUNTING)
    assert score(question_type, solve(write_folder(tmp_path, scan), question_type), truth) > 0.8


@pytest.mark.parametrize(
    ("beamline", "question_type"),
    [(COUNTING, "B2_vF"), (PAPER, "B4"), (WIDE, "A1"), (WIDE, "B1"), (WIDE, "E1")],
)
def test_other_grids_noise_and_borders(tmp_path, beamline, question_type):
    scan, truth = experiment(question_type, beamline)
    assert score(question_type, solve(write_folder(tmp_path, scan), question_type), truth) > 0.8


@pytest.mark.parametrize(("suite", "question_id"), [("paper", "D1_L1_n0"), ("lab", "C3_n3")])
def test_our_own_questions(tmp_path, suite, question_id):
    (question,) = draw_suite(Selection(suite=suite, patterns=(question_id,)))
    for name, content in question.problem.files().items():
        (tmp_path / name).write_bytes(content)
    assert question.truth.score(solve(tmp_path, question.problem.type)) > 0.9


def curved_cone(k, omega):
    return sum(
        peak(omega + 0.2 - side * (k - 0.3) - 1.5 * (k - 0.3) ** 2, 0.015) for side in (1, -1)
    )


def replicas_on_one_side(k, omega):
    return sum(0.6**order * peak(k - 0.55 - 0.5 * omega + 0.15 * order, 0.02) for order in range(3))


def bare_kink(k, omega):
    width = 0.015 + 0.025 * special.expit((-0.07 - omega) / 0.005)
    return peak(k - 0.55 - omega - np.maximum(omega, -0.07), width)


@pytest.mark.parametrize(
    ("question_type", "sample", "truth"),
    [
        ("B5", curved_cone, COUNTING.fermi - 0.2),
        ("B3", replicas_on_one_side, 0.55 + 0.5 * COUNTING.omegas),
        ("D1_L1", bare_kink, COUNTING.fermi - 0.07),
    ],
)
def test_samples_that_leave_the_simplest_formula(tmp_path, question_type, sample, truth):
    answer = solve(write_folder(tmp_path, measured(sample)), question_type)
    assert score(question_type, answer, truth) > 0.85


def test_without_a_fermi_cut_the_slope_is_taken_at_the_top(tmp_path):
    def band(k, omega):
        return peak(omega - (k - 0.55) - 0.7 * (k - 0.55) ** 2, 0.03)

    scan = measured(band, replace(CLEAN, omega=(-0.25, 0, 30), thermal=None))
    assert solve(write_folder(tmp_path, scan), "B2_vF") == pytest.approx(1, rel=0.005)


def test_a_phonon_is_found_in_a_gaussian_line(tmp_path):
    def band(k, omega):
        z = omega + 0.005j
        self_energy = 0.04 * np.log((0.08 - z) / (0.08 + z))
        half_width = 0.15 + abs(self_energy.imag)
        offset = omega - self_energy.real - 2 * (k - 0.4)
        return np.exp2(-((offset / half_width) ** 2)) / half_width

    answer = solve(write_folder(tmp_path, measured(band, CLEAN)), "D1_L1")
    assert answer == pytest.approx(CLEAN.fermi - 0.08, abs=0.0003)


def cuprate(kx, ky):
    return -2 * (np.cos(kx) + np.cos(ky)) + np.cos(kx) * np.cos(ky)


@pytest.mark.parametrize(
    ("question_type", "axis", "levels", "half_width", "error"),
    [
        ("E1", (0, 2, 30), [-1.1], 0.15, 0.01),
        ("E1", (-1, 1, 40), [-1.2], 0.004, 0.02),
        ("E4", (-1, 1, 44), [-0.5, -0.8, -1.1], 0.4, 0.01),
    ],
    ids=["zone from 0", "thinner than a pixel", "overlapping sheets"],
)
def test_other_maps(tmp_path, question_type, axis, levels, half_width, error):
    def sheets(kx, ky):
        return sum(peak(cuprate(np.pi * kx, np.pi * ky) - level, half_width) for level in levels)

    scan = measured(sheets, replace(CLEAN, omega=axis, k=axis, fermi=0, thermal=None))
    in_radians = Scan(np.pi * scan.energy, np.pi * scan.momentum, scan.counts)
    zone = np.linspace(0, np.pi, 300)
    truth = [1 - 2 * np.mean(cuprate(zone, zone[:, None]) < level) for level in levels]
    answer = solve(write_folder(tmp_path, in_radians), question_type)
    np.testing.assert_allclose(answer, truth, atol=error)


def test_neither_the_flank_of_a_bright_band_nor_padding_is_the_fermi_edge(tmp_path):
    def metal(k, omega):
        return 1 + 3 * np.exp(-0.5 * ((omega + 0.9) / 0.15) ** 2)

    scan = measured(metal, replace(COUNTING, omega=(-1.5, 0.5, 300)))
    scan.counts[-30:] = 0
    assert solve(write_folder(tmp_path, scan), "A1") == pytest.approx(COUNTING.fermi, abs=0.002)


@pytest.mark.parametrize(
    "background",
    [
        lambda x: 20_000 * np.exp(-x / 0.1),
        lambda x: 1000 * np.exp(-x / 0.25),
        lambda x: 4000 * (1.2 - x),
        lambda x: 3000 * (x - 0.5) ** 2,
        lambda x: 8000 * np.exp(-0.5 * ((x - 0.3) / 0.12) ** 2),
    ],
    ids=["steep", "gentle", "straight", "curved", "bright band"],
)
def test_an_edge_is_found_on_a_background_but_never_in_it(tmp_path, background):
    x, rng = np.linspace(0, 1.2, 121), np.random.default_rng(0)

    def folder(height):
        mean = 20 + background(x) + height * special.expit((0.9 - x) / 0.008)
        counts = rng.poisson(np.outer(mean, np.ones(10)))
        return write_folder(tmp_path, Scan(16 + x, np.arange(10), counts))

    assert solve(folder(300), "A1") == pytest.approx(16.9, abs=0.003)
    if background(0.3) != 8000:  # With no edge above it, the flank of a band is the last step.
        with pytest.raises(FitFailed, match="Fermi edge"):
            solve(folder(0), "A1")


@pytest.mark.parametrize(
    ("brightness", "speed", "bend"), [(0.03, 1, 0), (0.7, 0.4, 0), (0.3, 1.6, 1)]
)
def test_a_cone_whose_lower_half_is_faint_or_warped(tmp_path, brightness, speed, bend):
    def cone(k, omega):
        away, height = np.abs(k - 0.3), omega + 0.15
        lower = peak(height + speed * away - bend * away**2, 0.015)
        return peak(height - away, 0.015) + brightness * lower

    answer = solve(write_folder(tmp_path, measured(cone)), "B5")
    assert answer == pytest.approx(COUNTING.fermi - 0.15, abs=0.001)


def with_faults(scan):
    counts = scan.counts.copy()
    counts[:, 30], counts[20], counts[10, 5], counts[:2] = 0, 0, 50 * counts.max(), np.nan
    return replace(scan, counts=counts)


@pytest.mark.parametrize(
    "change",
    [
        with_faults,
        lambda scan: replace(scan, counts=1e-9 * scan.counts),
        lambda scan: replace(scan, counts=scan.counts - scan.counts.mean()),
        lambda scan: Scan(scan.energy, scan.momentum[::-1], scan.counts[:, ::-1]),
        lambda scan: Scan(
            scan.energy, np.delete(scan.momentum, [3, 9]), np.delete(scan.counts, [3, 9], 1)
        ),
    ],
    ids=["detector faults", "tiny scale", "negative values", "descending axis", "uneven axis"],
)
def test_the_answer_survives(tmp_path, change):
    scan, truth = experiment("B1", COUNTING)
    assert score("B1", solve(write_folder(tmp_path, change(scan)), "B1"), truth) > 0.95


def test_the_same_data_give_the_same_digits(tmp_path):
    write_folder(tmp_path, experiment("B2", COUNTING)[0])
    assert solve(tmp_path, "B2") == solve(tmp_path, "B2")


@pytest.mark.parametrize("question_type", ["A1", "B1", "B5", "E1"])
def test_noise_alone_is_refused(tmp_path, question_type):
    counts = np.random.default_rng(0).poisson(100, (30, 30))
    scan = Scan(np.linspace(-1, 1, 30), np.linspace(-1, 1, 30), counts)
    with pytest.raises(FitFailed, match=r"no Fermi edge|stands out"):
        solve(write_folder(tmp_path, scan), question_type)


@pytest.mark.parametrize(
    ("energy", "counts", "reason"),
    [
        (np.arange(20), np.full((20, 20), np.nan), "no intensity"),
        (np.arange(20), np.ones((20, 20)), "featureless"),
        (np.arange(3), np.eye(3, 20), "at least 8 rows"),
        (np.ones(20), np.eye(20), "axis is constant"),
    ],
)
def test_an_unusable_spectrum_is_refused_with_the_reason(tmp_path, energy, counts, reason):
    with pytest.raises(FitFailed, match=reason):
        solve(write_folder(tmp_path, Scan(energy, np.arange(20), counts)), "B1")


def test_a_question_of_no_known_type_is_not_attempted(tmp_path):
    with pytest.raises(NotImplementedError):
        solve(tmp_path, "")
