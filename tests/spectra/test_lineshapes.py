import numpy as np
import pytest

from scipro_agent.spectra.lineshapes import (
    bogoliubov_spectrum,
    debye_self_energy,
    fermi_function,
    spectral_function,
)


def test_the_fermi_function_follows_its_textbook_form_and_never_overflows():
    omega = np.linspace(-0.1, 0.1, 41)
    assert fermi_function(omega, 300) == pytest.approx(1 / (np.exp(omega / 0.025852) + 1), rel=1e-4)
    assert fermi_function(np.array([-50.0, 50.0]), 1).tolist() == [1, 0]


def test_damping_is_the_half_width_at_half_maximum():
    peak, shoulder = spectral_function(np.array([0.1, 0.12]), np.array(0.1), 0.02)
    assert shoulder == pytest.approx(peak / 2)


def test_coherence_factors_give_the_occupied_branch_the_weight_of_bcs_theory():
    omega = np.linspace(-20, 20, 400_001)
    weight = bogoliubov_spectrum(omega, np.array(-0.03), gap=0.04, damping=0.0005) * 1e-4 / np.pi
    assert weight.sum() == pytest.approx(1, abs=1e-3)
    assert weight[omega < 0].sum() == pytest.approx((1 + 3 / 5) / 2, abs=0.005)


@pytest.mark.parametrize(("cutoff", "coupling"), [(0.02, 5), (0.07, 1), (0.14, 0.4)])
def test_the_real_self_energy_is_the_kramers_kronig_transform_of_the_imaginary(cutoff, coupling):
    step = 2e-4
    nodes = (np.arange(100_000) + 0.5) * step
    imaginary = debye_self_energy(nodes, cutoff, coupling).imag
    # Midway between two nodes, the plain sum is the principal value. Σ″ is even in ω.
    omega = np.arange(-1000, 1, 40) * step
    transform = [np.sum(imaginary * 2 * w / (nodes**2 - w**2)) * step / np.pi for w in omega]
    beyond_the_nodes = imaginary[-1] * 2 * omega / nodes[-1] / np.pi
    real = debye_self_energy(omega, cutoff, coupling).real
    assert transform + beyond_the_nodes == pytest.approx(real, abs=1e-4 * real.max())


def test_the_self_energy_has_the_slope_and_the_plateau_of_a_debye_mode():
    cutoff, coupling = 0.1, 2
    near, inside, beyond = debye_self_energy(np.array([-1e-4, -0.05, -0.2]), cutoff, coupling)
    plateau = np.pi * coupling * cutoff / 3
    assert near.real / -1e-4 == pytest.approx(-coupling, rel=1e-3)
    assert -inside.imag == pytest.approx(plateau / 8, abs=0.003)
    assert -beyond.imag == pytest.approx(plateau, rel=0.01)
