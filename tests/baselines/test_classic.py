import json

import numpy as np
import pytest
from scipro_baselines.classic import solve
from scipro_baselines.classic.peaks import PeakFitFailed

from scipro_agent.suites.catalog import kinds
from scipro_agent.suites.drawing import draw_suite
from scipro_agent.suites.selection import Selection

pytestmark = pytest.mark.filterwarnings("error")

ENERGY, MOMENTUM = np.linspace(9.8, 10.05, 51), np.linspace(1, 2, 60)
OMEGA = ENERGY[:, None] - 10
OCCUPIED = 1 / (1 + np.exp(OMEGA / 0.005))


def answered(folder, question_id, **flags):
    (question,) = draw_suite(Selection(patterns=(question_id,), **flags))
    for name, content in question.problem.files().items():
        (folder / name).write_bytes(content)
    return solve(folder, question.problem.type), question.truth


def write_folder(folder, intensity, example=None):
    """The test, after the same spectrum as an example if that has an answer."""
    rows, columns = intensity.shape
    header = ",".join(map(str, ["E / k", *MOMENTUM[:columns]]))
    table = np.column_stack([ENERGY[:rows], intensity])
    for name in "A" if example is None else "AB":
        np.savetxt(folder / f"{name}.csv", table, delimiter=",", header=header, comments="")
    (folder / "examples.json").write_text(json.dumps({} if example is None else {"A": example}))
    return folder


def band(half_width=0.04):
    """With a velocity of −0.5 eV·Å, on a background, and with the Fermi level inside the window."""
    return (30 + 500 / (1 + ((MOMENTUM - 1.3 + 2 * OMEGA) / half_width) ** 2)) * OCCUPIED


@pytest.mark.parametrize("name", [name for name in kinds() if name[0] != "D"])
def test_it_recovers_the_truth_without_noise(name, tmp_path):
    answer, truth = answered(tmp_path, f"{name}_n0")
    assert truth.score(answer) > 0.5


@pytest.mark.parametrize("name", [name for name in kinds() if name[0] == "D"])
def test_it_finds_phonons_near_their_cut_offs(name, tmp_path):
    """The blur moves the steepest rise of the width towards the Fermi level."""
    answer, truth = answered(tmp_path, f"{name}_n0")
    assert np.ravel(answer) == pytest.approx(np.ravel(truth.answer), abs=0.02)


@pytest.mark.parametrize("name", ["A1", "B2_vF", "B3", "B4_bbE", "B5", "B6", "C4", "D3", "E3"])
def test_a_coarse_spectrum_from_a_faulty_beamline_still_gets_an_answer(name, tmp_path):
    answer, truth = answered(tmp_path, f"{name}_n30", suite="lab", resolution="40")
    assert np.shape(answer) == np.shape(truth.answer)
    assert np.isfinite(answer).all()


def test_a_gapped_band_that_lights_few_columns_is_told_from_the_background(tmp_path):
    answer, truth = answered(tmp_path, "B6_n1", suite="lab")
    assert truth.score(answer) > 0.5


def test_it_finds_a_fermi_level_inside_the_window_despite_missing_pixels(tmp_path):
    intensity = band()
    intensity[:10, :2] = np.nan
    folder = write_folder(tmp_path, intensity)
    assert solve(folder, "A1") == pytest.approx(10, abs=0.001)
    assert solve(folder, "B1_vF") == pytest.approx(-0.5, rel=0.01)


@pytest.mark.parametrize("stated", [0.04, 0.08])
def test_the_examples_say_whether_widths_are_half_or_full(stated, tmp_path):
    folder = write_folder(tmp_path, band(0.04), [None] + [stated] * 50)
    assert solve(folder, "C1")[:40] == pytest.approx([stated] * 40, rel=0.01)


@pytest.mark.parametrize(
    ("name", "intensity", "reason"),
    [
        ("B1", np.ones((51, 60)), "flat"),
        ("B1", np.full((51, 60), np.nan), "flat"),
        ("B1", band()[:5], "at least 8 rows"),
        ("A1", np.random.default_rng(0).random((51, 60)), "no Fermi edge"),
        ("B5", band(), "two branches"),
        ("B6", band(), "both sides"),
    ],
)
def test_data_without_the_feature_fail_with_a_reason(name, intensity, reason, tmp_path):
    with pytest.raises(PeakFitFailed, match=reason):
        solve(write_folder(tmp_path, intensity), name)


def test_an_unknown_type_or_a_curve_is_not_its_kind_of_question(tmp_path):
    with pytest.raises(NotImplementedError):
        solve(write_folder(tmp_path, band()), "")
    with pytest.raises(NotImplementedError):
        solve(write_folder(tmp_path, band()[:, :1]), "B1")
