"""The units that a reply may state a number in, and conversion to the unit that was asked for."""

import functools
import re
from dataclasses import dataclass
from decimal import Decimal

_PREFIXES = {"": 0, "k": 3, "M": 6, "G": 9, "T": 12, "c": -2, "m": -3, "μ": -6, "u": -6, "n": -9}
_PREFIXES |= {"p": -12, "f": -15}
_PREFIX = f"[{''.join(_PREFIXES)}]?"
_HBAR = Decimal("6.582119569e-6")
"""In eV·Å per m/s: a band's slope is ħ times its velocity."""

_ENERGY = rf"(?:{_PREFIX}e[Vv]|EV|m eV|(?i:(?:milli-?)?electron[- ]?volts?|milli-?ev))"
_LENGTH = r"(?:Å|(?i:[aå]ngstr[oö]e?ms?|ang\b)|A\u030a?|[nμuc]?m)"
_MINUS_ONE = r"(?: ?\^ ?(?:-1|\(-1\))|-1(?![\d.]\d))"
_INVERSE = rf"(?:{_LENGTH}{_MINUS_ONE}|(?:1 ?/ ?|/ ?|inverse |per ){_LENGTH})"
_SPELLINGS = {
    "slope": rf"{_ENERGY}(?: ?(?:/|per) ?(?:{_INVERSE}|\({_INVERSE}\)|{_LENGTH})"
    # eV/Å and eV·Å⁻¹ are common slips for eV·Å, and can mean nothing else.
    rf"| ?[-×.]? ?(?:Å{_MINUS_ONE}|{_LENGTH}(?!\^|(?<=A) [a-z])))(?: ?/ ?ħ)?",
    "velocity": r"[kc]?m(?:/s| ?×? ?s\^-1)",
    "energy": _ENERGY,
    "momentum": _INVERSE,
    "length": r"Å|[nμu]m",
    "fraction": r"%|per ?cent",
    "angle": r"°|deg(?:rees?)?",
    "temperature": r"m?K|[kK]elvin",
    "time": r"[mμnpf]?s",
    "frequency": r"[kMGT]?Hz",
    "joule": r"J",
    "rydberg": r"Ry",
    "hartree": r"Ha|[hH]artrees?",
    "voltage": r"[kmμ]?V",
}
UNIT = rf"(?:{'|'.join(_SPELLINGS.values())})(?![\w'])"
"""A pattern for any unit, in the spelling of `plain_text`."""


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    dimension: str
    size: Decimal = Decimal(1)

    @property
    def known(self) -> bool:
        return self.dimension in _SPELLINGS


@functools.lru_cache(maxsize=256)
def read_unit(name: str) -> Unit:
    """The unit of this name. One that we do not know has a dimension of its own."""
    kind = next((kind for kind, known in _SPELLINGS.items() if re.fullmatch(known, name)), None)
    match kind:
        case None:
            return Unit(name, name or "fraction")
        case "slope":
            return Unit(name, kind, _prefix(name) * _length(name))
        case "velocity":
            return Unit(name, "slope", _HBAR * (1 if name[0] == "m" else _prefix(name)))
        case "momentum":
            return Unit(name, kind, 1 / _length(name))
        case "length":
            return Unit(name, kind, _length(name))
        case "fraction":
            return Unit(name, kind, Decimal("0.01"))
    return Unit(name, kind, Decimal(1) if name.lower() == "kelvin" else _prefix(name))


def converted(value: float, stated: Unit | None, asked: Unit) -> float | None:
    """The value in the asked unit, or None if it measures something else."""
    if stated is None:
        return value
    if stated.dimension != asked.dimension:
        return None
    return scaled(value, stated.size / asked.size)


def scaled(value: float, factor: Decimal) -> float:
    """The product in decimal, so that 32 meV is exactly 0.032 eV."""
    return float(Decimal(repr(value)) * factor)


def _prefix(name: str) -> Decimal:
    return Decimal(10) ** _PREFIXES.get(name[0], 0)


def _length(name: str) -> Decimal:
    """The length in a unit's name, in Å."""
    metres = re.search(r"(?<![a-zö])([nμuc]?)m(?![a-z])", name.replace("V", "V "))
    return Decimal(10) ** (10 + _PREFIXES[metres[1]]) if metres else Decimal(1)
