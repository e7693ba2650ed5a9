import pytest

from scipro_agent.suites.catalog import kinds, recipes

R, S, C = "regression", "structure", "categorization"
D1 = "D1_L0.5 D1_L0.75 D1_L1 D1_L2 D1_L5"

# Types, then form, γ, the authors' γ, tier and tags.
BENCHMARK = [
    ("A1", "number", 0.003, 0.003, 1, (R,)),
    ("B1 B2", "per_row", 0.005, 0.005, 2, (R,)),
    ("B3", "per_row", 0.005, 0.005, 2, (R, S)),
    ("B1_vF B2_vF", "number", 0.02, 0.36, 3, (R,)),
    ("B3_vF", "number", 0.02, 0.36, 3, (R, S)),
    ("B4", "per_column", 0.003, 0.005, 2, (R,)),
    ("B4_bbE", "number", 0.003, 0.003, 1, (R, S)),
    ("B5 B6", "number", 0.003, 0.003, 1, (S,)),
    ("C1 C2 C3 C4 C5", "per_row", 0.005, 0.005, 2, (R,)),
    (D1, "number", 0.003, 0.009, 1, (S,)),
    ("D2 D3", "set", 0.003, 0.009, 1, (S, C)),
    ("E1", "number", 0.03, 0.01, 3, (R, S)),
    ("E2 E3 E4", "set", 0.03, 0.01, 3, (R, S, C)),
]


def test_the_catalog_holds_the_benchmarks_types():
    assert {
        name: (kind.form, kind.gamma, kind.authors_gamma, kind.tier, kind.tags)
        for name, kind in kinds().items()
    } == {name: tuple(facts) for names, *facts in BENCHMARK for name in names.split()}
    relative = [name for name, kind in kinds().items() if kind.relative_gamma]
    assert relative == ["B1_vF", "B2_vF", "B3_vF"]


@pytest.mark.parametrize("name", D1.split())
def test_a_d1_type_is_named_for_its_coupling(name):
    assert set(recipes()[name].ranges["coupling"]) == {float(name.removeprefix("D1_L"))}


def test_each_domain_has_its_own_noise_levels():
    steps = {"A": 0.2, "B": 0.1, "C": 0.05, "D": 0.1, "E": 0.1}
    for name, recipe in recipes().items():
        assert recipe.noise == pytest.approx([steps[name[0]] * n for n in range(5)])


def test_every_type_but_a1_says_where_the_fermi_level_lies():
    assert [name for name, kind in kinds().items() if not kind.fermi_level] == ["A1"]
