"""select, crop, bin and convert in question.toml."""

import numpy as np
import pytest

from scipro_agent.datafiles.table import Table
from scipro_agent.errors import UsageError
from scipro_agent.reports.overlay import picture_of
from tests.support.folders import OWN, clean_form, descending, read_one, transposed, write_folder

GRID = Table(
    "Energy (eV)", "k (1/Å)", np.arange(6.0), np.arange(4.0), np.arange(24.0).reshape(6, 4) ** 2
)
BINDING = np.linspace(0.4, -0.1, 6).round(3)
ANGLES = np.linspace(-5, 15, 201).round(3)


def ridge(label, energies, kinetic, angle_label="Angle (deg)", angles=ANGLES):
    """A line at k = 0.2 Å⁻¹, as an analyser sees it. Its intensity grows with depth."""
    k = 0.5123167 * np.sqrt(kinetic)[:, None] * np.sin(np.radians(ANGLES))
    counts = np.exp(-(((k - 0.2) / 0.02) ** 2)) * (18 - kinetic)[:, None]
    return Table(label, angle_label, energies, angles, counts).to_csv()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("crop = { energy = [2, 1], k = [1.5, 9] }", "2,3\n1,36,49\n2,100,121\n"),
        ("crop = [[1, 2], [2, 3]]", "2,3\n1,36,49\n2,100,121\n"),
        ("crop = [0, 4]\nbin = 2", "0.5,2.5\n0.5,10.5,24.5\n2.5,114.5,160.5\n"),
        (
            'bin = { "Energy (eV)" = 3 }\ncrop = { k = [0, 1] }',
            "0,1\n1,26.6667,35.6667\n4,266.667,299.667\n",
        ),
    ],
)
def test_crop_and_bin(keys, expected, tmp_path):
    assert (
        clean_form(tmp_path, GRID.to_csv(), f"{OWN}\n{keys}") == f"Energy (eV) / k (1/Å),{expected}"
    )


@pytest.mark.parametrize("answer", [[9, 3, 2, 1, 0, 9], [2.5, 0.5]])
def test_an_answer_is_given_for_the_files_rows_or_for_those_left(answer, tmp_path):
    keys = 'type = "B1"\ncrop = { energy = [1, 4] }\nbin = { energy = 2 }'
    data = transposed(descending(GRID)).to_csv()
    assert read_one(write_folder(tmp_path, keys, answer, data)).truth.answer == [0.5, 2.5]


def test_a_files_own_keys_override_those_at_the_top(tmp_path):
    keys = f'{OWN}\ncrop = [0, 1]\n[[examples]]\nfile = "data.csv"\nanswer = 9\ncrop = [3, 5]'
    datasets = read_one(write_folder(tmp_path, keys, data=GRID.to_csv())).problem.datasets
    assert [Table.from_csv(text).rows.tolist() for text in datasets.values()] == [[3, 4, 5], [0, 1]]


def test_a_turned_binding_energy_is_answered_and_drawn_as_the_user_gave_it(tmp_path):
    data = ridge("Binding energy (meV)", BINDING * 1000, 17 - BINDING)
    question = read_one(
        write_folder(tmp_path, 'type = "B5"\nconvert = "binding_energy"', 0.3, data)
    )
    table = Table.from_csv(question.problem.datasets["A"])
    assert table.rows.tolist() == [-0.4, -0.3, -0.2, -0.1, 0, 0.1]
    assert question.truth.answer == 0.3
    assert "given as a binding energy" in question.problem.statement
    drawn, _ = picture_of(question.problem, 0.3)
    assert drawn.rows.tolist() == sorted(BINDING)
    assert drawn.values[-1].tolist() == table.values[0].tolist()


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (ridge("Kinetic energy (eV)", 17 - BINDING, 17 - BINDING), ""),
        (ridge("Binding energy (eV)", BINDING, 17 - BINDING), "kinetic_energy = 17"),
        (ridge("Binding energy (eV)", -BINDING, 17 - BINDING), "kinetic_energy = 17"),
        (ridge("eV", -BINDING, 17 - BINDING, "alpha"), "photon_energy = 21.2\nwork_function = 4.2"),
        (ridge("Ekin (eV)", 17 - BINDING, 17 - BINDING, "phi (rad)", np.radians(ANGLES)), ""),
        (ridge("Ekin (eV)", 17 - BINDING, 17 - BINDING, angles=ANGLES + 3), "normal_emission = 3"),
    ],
    ids=["kinetic", "binding", "negative binding", "erlab", "radians", "offset"],
)
def test_angle_becomes_momentum_at_each_energy(data, keys, tmp_path):
    folder = write_folder(tmp_path, f'type = "B1"\nconvert = "angle"\n{keys}', [0.2] * 6, data)
    table = Table.from_csv(read_one(folder).problem.datasets["A"])
    weights = np.nan_to_num(table.values)
    assert table.column_label == "Momentum (1/Å)"
    assert weights @ table.columns / weights.sum(axis=1) == pytest.approx([0.2] * 6, abs=5e-5)


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (GRID.to_csv(), "crop = [7, 9]", "fewer than two values"),
        (GRID.to_csv(), "crop = { time = [1, 2] }", "its axes are"),
        (GRID.to_csv(), "bin = 4", "fewer than two"),
        (GRID.to_csv(), "bin = 0.5", "bin must be a whole number"),
        (GRID.to_csv(), 'select = "a"', "no such part"),
        (GRID.to_csv(), 'convert = "angle"', "needs one axis of angle"),
        (GRID.to_csv(), 'convert = "binding_energy"', "not named as a binding energy"),
        (GRID.to_csv(), "photon_energy = 21", "only with convert"),
        (ridge("E_B", -BINDING, 17 - BINDING), 'convert = "binding_energy"', "already"),
        (ridge("eV", -BINDING, 17 - BINDING), 'convert = "angle"', "needs photon_energy"),
        (ridge("eV", 1 + BINDING, 17 - BINDING), 'convert = "angle"', "kinetic or a binding"),
        (
            ridge("Ekin", 17 - BINDING, 17 - BINDING, "phi", ANGLES / 57),
            'convert = "angle"',
            "radians",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_done_is_refused(data, keys, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        clean_form(tmp_path, data, f"{OWN}\n{keys}")
