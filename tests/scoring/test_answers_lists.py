"""Replies to a question that asks for an array or a set."""

import math

import pytest

from scipro_agent.scoring.answers import NoAnswer, read_answer

ARRAYS = [
    "Answer: [-0.2, 0.05, 0.31]",
    "Answer: [-0.2,0.05,0.31,]",
    "Answer: (−0.2, +0.05, .31).",
    "Answer: {-0.2; 0.05; 0.31}",
    "Answer: -0.2, 0.05, and 0.31",
    "Answer: -0.2 0.05 0.31",
    "Answer: -0.2\t0.05\t0.31",
    "Answer: -0.2 | 0.05 | 0.31",
    "Answer: [-0,2; 0,05; 0,31]",
    "Answer: [[-0.2, 0.05, 0.31]]",
    "Answer: [[-0.2], [0.05], [0.31]]",
    'Answer: ["-0.2", "0.05", "0.31"]',
    "Answer: [-2.0e-01  5.0e-02\n  3.1e-01]",
    "Answer: [\n  -0.2,\n  0.05,\n\n  0.31\n]",
    "Answer:\n-0.2, 0.05,\n0.31",
    "Answer:\n\n- -0.2\n- 0.05\n- 0.31",
    "Answer:\n* −0.2\n* 0.05\n* 0.31",
    "Answer:\n1. -0.2\n2. 0.05\n3. 0.31",
    "Answer:\n1) -0.2\n2) 0.05\n3) 0.31",
    "Answer:\nRow 1: -0.2\nRow 2: 0.05\nRow 3: 0.31",
    "Answer:\n0   -0.2\n1   0.05\n2   0.31\ndtype: float64",
    "Answer:\n7.1: -0.2\n7.2: 0.05\n7.3: 0.31",
    "Answer:\n7.1, -0.2\n7.2, 0.05\n7.3, 0.31",
    "Answer:\nE = 7.1 eV → k = -0.2\nE = 7.2 eV → k = 0.05\nE = 7.3 eV → k = 0.31",
    "Answer: [(7.1, -0.2), (7.2, 0.05), (7.3, 0.31)]",
    'Answer: {"7.1": -0.2, "7.2": 0.05, "7.3": 0.31}',
    "Answer: k_1 = -0.2, k_2 = 0.05, k_3 = 0.31",
    "Answer: k[0] = -0.2; k[1] = 0.05; k[2] = 0.31",
    "Answer: k₁ = −0.2 Å⁻¹, k₂ = 0.05 Å⁻¹, k₃ = 0.31 Å⁻¹",
    "Answer: [-0.2 ± 0.01, 0.05 ± 0.01, 0.31 ± 0.02]",
    "Answer: [-0.2, 0.05, 0.31] ± 0.01",
    "Answer: [-0.2, 0.05, 0.31] Å^-1 (3 values, from 7.1 to 7.3 eV)",
    "Answer (3 values): [-0.2, 0.05, 0.31]",
    "Answer: [-2, 0.5, 3.1] nm^-1",
    "Answer: [-2, 0.5, 3.1] (in 1/nm)",
    "Answer: k (nm⁻¹) = [-2, 0.5, 3.1]",
    "Answer: [-20, 5, 31] × 10⁻²",
    "Answer: **[-0.2, 0.05, 0.31]**",
    "Answer: np.array([-0.2, 0.05, 0.31], dtype=np.float32)",
    "Answer: array([-0.2, 0.05, 0.31], shape=(3,))",
    "Answer:\n```python\nk = [\n    -0.2,  # 7.1 eV\n    0.05,  # 7.2 eV\n    0.31,\n]\n```",
    "Answer:\n```python\nimport numpy as np\nk = np.array([-0.2, 0.05, 0.31])\n```",
    '{"energies": [7.1, 7.2, 7.3], "answer": [-0.2, 0.05, 0.31]}',
    r"Answer: $\left[ -0.2,\; 0.05,\ 0.31 \right]\,\text{\AA}^{-1}$",
    r"Answer: \[ \{-0.2, 0.05, 0.31\} \]",
    r"\boxed{-0.2,\,0.05,\,0.31}",
    r"\boxed{\begin{bmatrix} -0.2 \\ 0.05 \\ 0.31 \end{bmatrix}}",
    r"\boxed{\begin{aligned} &[-0.2, 0.05, \\ &\quad 0.31] \end{aligned}}",
    r"\boxed{-0.2}, \boxed{0.05} and \boxed{0.31}",
    "| E (eV) | k (Å⁻¹) |\n|---|---|\n| 7.1 | -0.2 |\n| 7.2 | 0.05 |\n| 7.3 | 0.31 |",
    "| k (nm⁻¹) | E (eV) |\n|--:|:-:|\n| -2 | 7.1 |\n| 0.5 | 7.2 |\n| 3.1 | 7.3 |",
    "Answer:\nRow | E | k | error\n-|-|-|-\n1|7.1|-0.2|0.01\n2|7.2|0.05|0.01\n3|7.3|0.31|0.02",
    "| E (eV) | 7.1 | 7.2 | 7.3 |\n|-|-|-|-|\n| k (1/Å) | -0.2 | 0.05 | 0.31 |",
    "| k |\n|---|\n| -0.2 |\n| 0.05 |\n| 0.31 |",
    "My first try was [1, 2, 3].\nAnswer: [-0.2, 0.05, 0.31]\nThe slope is 0.39 over 3 rows.",
    "Answer: -0.2, 0.05, 0.31\n\nThe slope is 0.39.",
    "Answer: -0.2, 0.05, 0.31, with a step of 0.25",
    "Answer: [-0.2, 0.05, 0.31]\n\nThese belong to the energies [7.1, 7.2, 7.3].",
    "Answer: [-0.2, 0.05]\nSorry, I left one out: [-0.2, 0.05, 0.31]",
    "At the energies [7.1, 7.2, 7.3] eV, the momenta are [-0.2, 0.05, 0.31].",
    "I searched the range [-1, 1] and found [-0.2, 0.05, 0.31].",
    "Here are the 3 values:\n-0.2\n0.05\n0.31\nEach is good to 0.01.",
    "Dataset A: [1, 2, 3]\nDataset D: [-0.2, 0.05, 0.31]",
]
SETS = [
    "Answer: 0.03 and 0.08",
    "Answer: 0.03 & 0.08",
    "Answer: [0.2 − 0.17, 0.2 − 0.12] = [0.03, 0.08]",
    "Answer: [0.03, 0.08], i.e. 170 and 120 meV below E_F",
    "Answer: 30 and 80 meV",
    "Answer: 30 meV, 0.08 eV",
    "Answer: [30, 80] meV",
    "Answer: [30,80]meV",
    "Answer: Ω1 = 0.03 eV, Ω2 = 0.08 eV",
    "Answer: 0.03 (inner), 0.08 (outer)",
    "Answer: [0.03 (weak), 0.08 (strong, λ = 0.9)]",
    'Answer: {"alpha": 0.03, "beta": 0.08}',
    "Answer: 0.03 for the first mode and 0.08 for the second",
    "Answer:\n- Phonon 1: **0.03 eV** (λ = 0.5)\n- Phonon 2: **0.08 eV** (λ = 0.9)",
    "Answer:\n| Mode | Energy (meV) |\n|---|---|\n| 1 | 30 |\n| 2 | 80 |",
    "The 2 phonons are at 0.03 eV and 0.08 eV.",
    "The two kinks lie at **0.03** and **0.08** eV, with E_F at 0.2.",
    "$$\\boxed{0.03}$$\n$$\\boxed{0.08}$$",
]
REFUSED = [
    ("Answer: [0.1, 0.2]", "2 numbers where 3 were asked for"),
    ("Answer: 0.1, 0.2, 0.3, 0.4", "4 numbers where 3 were asked for"),
    ("Answer: 0.1", "1 number where 3 were asked for"),
    ("I had [0.1, 0.2, 0.3].\nAnswer: [0.1, 0.2]", "2 numbers"),
    ("Answer: [0.1, 0.2]\nThe energies are [7.1, 7.2, 7.3].", "2 numbers"),
    ("Answer: 0.1, 0.2\nThe slope is 0.3", "2 numbers"),
    ("Answer: []", "no answer"),
    ("Answer: [nan, nan, nan]", "no answer"),
    ("Answer: [0.1, 0.2, …, 0.9]", "abbreviated"),
    (r"Answer: 0.1, 0.2, \ldots, 0.9", "abbreviated"),
    ("Answer: [0.1, 0.2, 0.3, ...]", "abbreviated"),
    ("Answer: 0.1, 0.2, 0.3, etc.", "abbreviated"),
    ("Answer: [0.1, 0.2, 0.3", "not closed"),
    ("Answer: np.linspace(0.1, 0.3, 3)", "formula"),
    ("Answer: np.array(np.arange(0.1, 0.4, 0.1))", "no answer"),
    ("Answer: [0.1] * 3", "formula"),
    ("Answer: [0.1, 0.2, 0.3] + 7", "formula"),
    ("Answer: [0.1, 0.2, 0.3] - 7", "formula"),
    ("Answer: 7 - np.array([0.1, 0.2, 0.3])", "formula"),
    ("Answer: -[0.1, 0.2, 0.3]", "formula"),
    ("Answer: [0.1 + 0.1 * i for i in range(3)]", "formula|several"),
    ("Answer: [0.1, 0.2, 0.3] or [0.2, 0.3, 0.4]", "several"),
    ("Answer: [0.1, 0.2, 0.3]\n[0.2, 0.3, 0.4]", "several"),
    ("Answer: [0.1, 0.2, 0.3] (or [0.2, 0.3, 0.4])", "several"),
    ("Answer: [[0.1, 0.2, 0.7], [0.5, 0.3, 0.4]]", "several"),
    ("Answer: [0.1, 0.2 or 0.3]", "several"),
    ("Answer: 0.1, 0.2, 0.3 or 0.4", "several"),
    ("Answer: [0.1, 0.2-0.3]", "several"),
    ("Answer: from 0.1 to 0.3 in steps of 0.1", "several"),
    ("Answer: [0.1, 0.2, 0.3] K", "K where"),
]


@pytest.mark.parametrize("reply", ARRAYS)
def test_reads_an_array(reply):
    assert read_answer(reply, "per_row", 3, "Å⁻¹") == [-0.2, 0.05, 0.31]


@pytest.mark.parametrize("reply", SETS)
def test_reads_a_set(reply):
    assert read_answer(reply, "set", 2, "eV") == [0.03, 0.08]


@pytest.mark.parametrize(("reply", "reason"), REFUSED)
def test_refuses_with_a_reason(reply, reason):
    with pytest.raises(NoAnswer, match=reason):
        read_answer(reply, "per_row", 3, "Å⁻¹")


@pytest.mark.parametrize("reply", ["0.03 or 0.08", "0.03–0.08", "between 0.03 and 0.08"])
def test_two_guesses_are_no_set_of_two(reply):
    with pytest.raises(NoAnswer):
        read_answer(f"Answer: {reply}", "set", 2, "eV")


@pytest.mark.parametrize(
    "gap", ["nan", "NaN", "null", "None", "np.nan", "float('nan')", "N/A", r"\text{NaN}"]
)
def test_a_missing_element_keeps_its_place(gap):
    first, missing, last = read_answer(f"Answer: [1.5, {gap}, 2]", "per_column", 3, "eV")
    assert (first, last) == (1.5, 2)
    assert math.isnan(missing)


def test_a_line_of_a_printed_array_is_no_numbered_item():
    assert read_answer("Answer: [1.  1.5\n 2.  2.5]", "per_row", 4, "eV") == [1, 1.5, 2, 2.5]


def test_a_list_of_one_is_a_list():
    assert read_answer("Answer: 0.5", "set", 1, "eV") == [0.5]


@pytest.mark.parametrize(
    "stated", ["[1,500,000, 2,000]", "1.5 MHz and 2 kHz", "[1500, 2] kHz", "f (kHz): 1500, 2"]
)
def test_a_list_may_be_in_any_unit_and_have_grouped_digits(stated):
    assert read_answer(f"Answer: {stated}", "set", 2, "Hz") == [1.5e6, 2000]
