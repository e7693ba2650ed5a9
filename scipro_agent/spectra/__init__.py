"""The physics of ARPES spectra, as pure functions on arrays. Units are eV and Å⁻¹."""
