import subprocess
import sys

import pytest

from scipro_agent.scoring.units import conversion_factor, is_unit, measures


@pytest.mark.parametrize(
    "spelling",
    [
        *["1/A", "Å⁻¹", "A^-1", "A-1", "1 / Å", "\u212b^{-1}", "A\u030a**-1", "AA^(-1)"],
        *["inv. Ang", "1/Ang.", "inverse angstroms", "per Angstrom", r"A\S-1\M", r"Å\+(-1)"],
    ],
)
def test_a_momentum_is_known_however_it_is_spelt(spelling):
    assert is_unit(spelling)
    assert measures(spelling) == "momentum"
    assert conversion_factor(spelling, "nm⁻¹") == 10


@pytest.mark.parametrize(
    ("stated", "wanted", "factor"),
    [
        *[(name, "eV", 1e-3) for name in ("meV", "mev", "MEV", "milli-electronvolts")],
        *[("EV", "eV", 1), ("KeV", "eV", 1e3), ("MeV", "eV", 1e6), ("µeV", "meV", 1e-3)],
        *[("meV nm", "eV·Å", 0.01), ("%", "", 0.01), ("a.u.", "a.u.", 1), ("°", "Degrees", 1)],
        *[("°C", "K", None), ("eV", "1/Å", None), ("m/s", "eV·Å", None), ("foo", "eV", None)],
        *[("9**9**9", "eV", None), ("dB", "", None)],
    ],
)
def test_the_factor_between_two_units(stated, wanted, factor):
    assert conversion_factor(stated, wanted) == factor


def test_what_an_axis_measures():
    names = ["keV", "mrad", "°", "cm⁻¹", "K", "%", "", "Energy"]
    assert list(map(measures, names)) == ["energy", "angle", "angle", *[None] * 5]
    assert not any(map(is_unit, ["", "Energy", "k", "E", "counts", "in", "kx", "eV (raw)"]))


def test_pint_is_not_loaded_for_no_unit_or_the_asked_one():
    code = """
import sys
from scipro_agent.scoring.answers import read_answer
from scipro_agent.scoring.units import measures
assert read_answer("The edge is 30 K wide.\\nAnswer: 7.3", "number", 1, "eV") == 7.3
assert read_answer("I find 7.3 eV from the fit.", "number", 1, "eV") == 7.3
assert read_answer("Answer: [1, 2] 1/A", "set", 2, "Å⁻¹") == [1, 2]
assert read_answer("Answer: 2 eV*Angstrom", "number", 1, "eV·Å") == 2
assert measures("1/A") == "momentum"
assert "pint" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
