"""Units, and what an axis's label says about it."""

import re
from typing import Literal, NamedTuple

Role = Literal["energy", "momentum", "angle"]


class Unit(NamedTuple):
    factor: float
    dimension: tuple[int, int]
    """The powers of eV and of Å⁻¹ that it is a multiple of."""


def _inverse(length: str) -> str:
    power = r"(?:\^|\*\*|\\S|\\\+)?[({]?[-−⁻][1¹](?:(?<=\(..)\)|(?<=\{..)\})?"
    return rf"1 ?/ ?{length}|{length} ?{power}|(?:inv\.?|inverse|per)[ _]?{length}"


_ANGSTROM = r"(?:[AÅ\u212b]|A\u030a|AA|[AÅ]ng(?:str[oö]ms?)?\.?)"
_ENERGIES = {"eV|electron.?volts?": 1.0, "meV|milli.?(?:eV|electron.?volts?)": 1e-3}
_ENERGIES |= {"[uµμ]eV": 1e-6, "keV": 1e3}
_MOMENTA = {_inverse(_ANGSTROM): 1.0, _inverse("nm"): 0.1}
_ANGLES = "deg(?:rees?)?|°|m?rad(?:ians?)?"

_UNITS = {
    **{name: Unit(factor, (1, 0)) for name, factor in _ENERGIES.items()},
    **{name: Unit(factor, (0, 1)) for name, factor in _MOMENTA.items()},
    **{
        f"(?:{energy}) ?[·⋅*.-]? ?{length}": Unit(factor * angstroms, (1, -1))
        for energy, factor in _ENERGIES.items()
        for length, angstroms in ((_ANGSTROM, 1.0), ("nm", 10.0))
    },
}
_ROLES: dict[Role, str] = {
    "energy": r"energ\w*|e|e_?(?:kin|bin|k|b)\w*|[kb]\.?e|ω|omega|" + "|".join(_ENERGIES),
    "angle": r"angle\w*|theta\w*|θ|phi|φ|" + _ANGLES,
    "momentum": r"moment\w*|wave.?vector|k_?(?:[xyz]|par\w*)?|" + "|".join(_MOMENTA),
}


def parse_unit(text: str) -> Unit | None:
    """The unit that `text` spells, if it is one that we convert."""
    for spelling, unit in _UNITS.items():
        if re.fullmatch(spelling, text.strip(), re.IGNORECASE):
            return unit
    return None


def is_axis_unit(text: str) -> bool:
    return bool(parse_unit(text) or re.fullmatch(_ANGLES, text.strip(), re.IGNORECASE))


def role_of(label: str) -> Role | None:
    """What an axis measures. Its unit is asked first, as the surer sign."""
    for text in bracketed(label) or "", label:
        for role, words in _ROLES.items():
            if _word(words).search(text):
                return role
    return None


def bracketed(label: str) -> str | None:
    """The unit of "Temperature (K)" or "Temperature [K]"."""
    match = re.search(r"[(\[]([^()\[\]]+)[)\]]$", label)
    return match[1].strip() if match else None


def standardise(label: str, role: Role) -> tuple[str, float] | None:
    """The label in eV or Å⁻¹ and the factor that leads there, if it names a unit that we know."""
    spellings, standard = (_ENERGIES, "eV") if role == "energy" else (_MOMENTA, "1/Å")
    # "E − 21.2 eV (meV)": the last unit is the axis's own.
    found = [
        (match.end(), -match.start(), factor)
        for spelling, factor in spellings.items()
        for match in _word(spelling).finditer(label)
    ]
    if not found:
        return None
    end, before, factor = max(found)
    if re.search(r"(?<![\w.])(?:10+|1e\S+|10\S+) ?[x×*]? ?$", label[:-before]):
        return None  # "(10⁻³ eV)" is no plain eV
    return (label if factor == 1 else label[:-before] + standard + label[end:]), factor


def _word(pattern: str) -> re.Pattern[str]:
    """`pattern` between non-letters, so that "energy_meV" holds "meV" and not "eV"."""
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])", re.IGNORECASE)
