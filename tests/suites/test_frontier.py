import hashlib
import json
import os
import platform
import subprocess
import sys

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.suites.frontier import draw_question, ladders, plan_suite
from scipro_agent.suites.selection import Selection
from tests.support.frontier import TYPES, question

PINNED = {
    "atoms": "8e380aca12cc",
    "bands": "13f32b6493d6",
    "grains": "df466537fc0a",
    "hopping": "e376edb83878",
    "jitter": "c1ee002e5551",
    "pockets": "e7c9caf7c090",
}
"""Of each type's files and truth on rung 3, seed 0. A change makes scores incomparable."""


def digest(drawn):
    content = repr((sorted(drawn.problem.contents.items()), drawn.truth.answer))
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def test_drawings_are_pinned():
    assert {name: digest(question(name, 3)) for name in TYPES} == PINNED


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names the kernels of x86")
def test_drawings_are_the_same_with_an_old_processors_arithmetic():
    from numpy._core._multiarray_umath import __cpu_dispatch__

    code = (
        "from tests.suites.test_frontier import *\n"
        "print(json.dumps({name: digest(question(name, 3)) for name in TYPES}))"
    )
    old = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__)}
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | old)
    assert json.loads(output) == PINNED


@pytest.mark.parametrize("name", TYPES)
def test_another_seed_is_another_question(name):
    assert draw_question(name, 1, seed=1).truth != question(name, 1).truth


def test_every_type_has_eight_rungs_that_rise():
    assert tuple(ladders()) == TYPES
    for ladder in ladders().values():
        dials = [rung[ladder.dial] for rung in ladder.rungs]
        assert len(dials) == 8
        assert dials == sorted(set(dials))


def test_a_stated_range_of_the_count_holds_it_but_not_in_the_middle():
    counts = [
        (rung[ladders()[name].dial], rung)
        for name in ("grains", "jitter")
        for rung in ladders()[name].rungs
    ]
    for name in ("bands", "pockets"):
        for rung in (1, 3):
            drawn = question(name, rung)
            counts.append(
                (len(drawn.truth.first.value), json.loads(drawn.problem.contents["setup.json"]))
            )
    for count, stated in counts:
        assert stated["fewest"] <= count <= stated["most"]
        assert stated["fewest"] + stated["most"] != 2 * count


def test_rungs_select_and_the_default_is_all():
    assert len(plan_suite(Selection("frontier"))) == 48
    planned = plan_suite(Selection("frontier", ("b*", "atoms"), rungs=(8, 2)))
    assert [one.id for one in planned] == ["atoms_r2", "bands_r2", "atoms_r8", "bands_r8"]


@pytest.mark.parametrize(
    ("selection", "remedy"),
    [
        (Selection("frontier", rungs=(9,)), "from 1 to 8"),
        (Selection("frontier", ("bands_r3",), rungs=(1,)), "on the rungs that --rung selects"),
        (Selection("frontier", noise=(0.1,)), "choose the difficulty with --rung"),
    ],
)
def test_a_bad_selection_is_refused_with_a_remedy(selection, remedy):
    with pytest.raises(UsageError, match=remedy):
        plan_suite(selection)


@pytest.mark.parametrize("name", TYPES)
def test_the_statement_gives_every_range_and_constant_and_names_every_file(name):
    ladder, problem = ladders()[name], question(name, 1).problem
    for low, high in ladder.ranges.values():
        assert f"{low:g} to {high:g}" in problem.statement
    for constant in ladder.constants:
        assert f"${constant}" in ladder.statement
    for file in problem.contents:
        assert file in problem.statement or (
            file.startswith("cut") and "cut01.csv to" in problem.statement
        )


@pytest.mark.parametrize("name", TYPES)
def test_the_truth_scores_one(name):
    truth = question(name, 1).truth
    assert truth.score(truth.answer) == 1


@pytest.mark.parametrize("name", ["atoms", "bands", "grains", "jitter", "pockets"])
def test_parts_score_in_any_order_and_listing_more_earns_nothing(name):
    drawn = question(name, 1)
    key, parts = drawn.problem.quantity.name, list(drawn.truth.first.value)
    assert drawn.truth.score({key: parts[::-1]}) == 1
    assert drawn.truth.score({key: parts * 2}) == pytest.approx(0.5)
