"""Folders written for the first release must stay the same questions."""

from pathlib import Path

from scipro_agent.scoring.truth import Truth
from scipro_agent.suites.question import problem_key
from tests.support.folders import read_all

SUITE = Path(__file__).with_name("version1")


def test_a_built_in_type():
    (band,) = read_all(SUITE, patterns=("B1",), noise=(0.2,))
    header = "Energy (eV) / Momentum (1/Å),0.1,0.2,0.3\n"
    assert {name: content.decode() for name, content in band.problem.files().items()} == {
        "A.csv": header + "-0.02,900,80,10\n-0.01,70,950,60\n0,20,90,500\n",
        "B.csv": header + "-0.02,15,130,870\n-0.01,75,940,65\n0,480,120,10\n",
        "examples.json": '{"A": [0.1, null, 0.3]}',
    }
    assert band.truth == Truth.of([0.28, 0.2, 0.12], "per_row", 0.01, 0.01)
    assert (band.label.source, band.label.uncertainty) == ("made up for this test", 0.002)


def test_ones_own_quantity():
    (own,) = read_all(SUITE, patterns=("transition",))
    assert own.problem.datasets == {"A": "T (K),C (J/K)\n1,1.1\n2,5.25\n3,1.4\n4,7.125\n5,1.9\n"}
    assert own.truth == Truth.of([2, 4], "set", 0.5, 0.5)
    assert (own.label.tier, own.label.tags) == (1, ("structure",))
    # With another key, users would pay again for the attempts that they have stored.
    stored = "f3a07975435a4cb5339b25d4db056337"
    assert own.problem.key == problem_key(stored, own.problem.quantities)
