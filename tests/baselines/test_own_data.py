"""Both fitting baselines on the axes and shapes that users' files have."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipro_baselines import classic, model_fit

from scipro_agent import make_question
from tests.support.beamline import Beamline, experiment

BEAMLINE = Beamline(omega=(-0.35, 0.08, 48), k=(-0.1, 0.7, 44), peak=20_000, fermi=0)
SHIFT = 0.02


def answer_of(baseline, folder, data, question_type, **keys):
    size = len(data) if question_type == "B1" else 1
    keys |= {"type": question_type, "answer": [0.1] * size, "accept": "outside_axis"}
    for name, content in make_question(data, **keys).problem.files().items():
        (folder / name).write_bytes(content)
    return np.array(baseline.solve(folder, question_type))


def frame(scan, name):
    return pd.DataFrame(
        scan.counts, pd.Index(scan.energy, name=name), pd.Index(scan.momentum, name="k (1/Å)")
    )


@pytest.mark.parametrize("baseline", [classic, model_fit])
def test_a_fermi_edge_may_be_one_curve(baseline, tmp_path):
    scan, truth = experiment("A1", BEAMLINE)
    curve = frame(scan, "Energy (eV)").sum(axis=1).rename("Counts")
    assert answer_of(baseline, tmp_path, curve, "A1") == pytest.approx(truth, abs=0.002)


@pytest.mark.parametrize("baseline", [classic, model_fit])
@pytest.mark.parametrize("question_type", ["A1", "B1", "B5"])
def test_a_binding_energy_gives_the_same_answer_on_its_own_axis(baseline, question_type, tmp_path):
    scan, _ = experiment(question_type, BEAMLINE)
    scan = replace(scan, energy=scan.energy + SHIFT)
    binding = frame(replace(scan, energy=-scan.energy), "Binding energy (eV)")

    def answer(data, **keys):
        return answer_of(baseline, tmp_path, data, question_type, **keys)

    usual, is_trace = answer(frame(scan, "Energy (eV)")), question_type == "B1"
    assert answer(binding) == pytest.approx(usual[::-1] if is_trace else -usual, abs=1e-5)
    turned = answer(binding, convert="binding_energy")
    assert turned == pytest.approx(usual if is_trace else -usual, abs=1e-5)
    # SES and ERLabPy give the name to E − E_F.
    assert answer(frame(scan, "Binding Energy [eV]")) == pytest.approx(usual, abs=1e-5)
