"""Units, for the answer reader and the file reader: how people spell them, and conversion.

Pint says what each unit is. It takes half a second to load, so it is asked only about a unit
that is spelt differently from the wanted one.
"""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

Measure = Literal["energy", "momentum", "angle"]

_Powers = tuple[tuple[str, int], ...]
"""Symbols with their powers, in order of symbol: eV/Å is (("eV", 1), ("Å", -1))."""

_SYMBOL = (
    r"(?:(?i:kilo|mega|giga|milli|micro|nano)[- ]?|μ (?=\w)|[kMm] (?=eV|Ω))?"
    r"(?:(?i:electron[- ]?volts?|per ?cent)|μ_B|[a-zA-Zμ]?(?:eV|Ω)(?=Å|A\b|[cn]?m\b)"
    r"|(?:°|deg(?:rees?)?) ?(?:[CFK]|(?i:celsius|fahrenheit|kelvin))\b"
    r"|[^\W\d_]{1,24}+(?![\w'])|[°%‰])"
)
_POWER = r" ?\^ ?(?:[-+]?\d|\([-+]?\d\))(?!\.?\d)|-[1-3](?!\.?\d)"
_FACTOR = re.compile(
    r"(?P<joint> ?/ ?| ?per (?!cent)| ?[×.-]| × | )?(?P<open>\()?"
    r"(?P<inverse>1 ?/ ?|inverse |reciprocal |inv[. _]{0,2})?"
    rf"(?P<symbol>{_SYMBOL})(?P<power>{_POWER})?(?P<close>\)(?P<outer>{_POWER})?)?"
)
_MOST_FACTORS = 6
_RAISED = re.compile(r"(?:\*\*|\\S|\\\+|\^)([-+]?\d|[({][-+]?\d[)}])(?:\\M)?")

_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\w)[- ](?=\w)", ""),
        (r"(?i)^(?:[aå]ngstr[oö]e?ms?|[aå]ng)$|^AA$", "Å"),
        (r"^(?:MEV|Mev)$|^(?i:milli(?:ev|electronvolts?))$", "meV"),
        (r"(?i)^(.?)(?:ev|electronvolts?)$", r"\1eV"),
        (r"(?i)electronvolts?$", "electron_volt"),
        (r"^K(?=eV|Hz|Ω|[oO]hm)", "k"),
        (r"(?i)(?<![a-z]{2})hz$", "Hz"),
        (r"(?i)^(?:°|deg(?:rees?)?) ?(?:([cf])(?:elsius|ahrenheit)?)$", r"°\1"),
        (r"(?i)^(?:°|deg(?:rees?)?) ?k(?:elvin)?$", "K"),
        (r"(?i)^(?:°|deg(?:rees?)?)$", "deg"),
        (r"^Ha$", "hartree"),
        (r"^μ_?B$", "mu_B"),
        (r"(?i)^(kil|meg)ohm", lambda found: {"k": "kohm", "m": "Mohm"}[found[0][0].lower()]),
    ]
]
"""Spellings that are common and that Pint does not take."""

_OTHER_MEANINGS = {"A": "Å", "C": "°C", "F": "°F"}
"""What a letter stands for on a keyboard without the sign."""

_SMALL_WORDS = frozenset(
    """a about above after again all also an and approximately are around as at based be because
    before below between both but by can each exactly for from gave give gives has have here i if
    in is it its me my near no not of on or per relative should since so than that the then this
    to using versus via vs was we when where which while will with within would""".split()  # noqa: SIM905
)
"""Words that follow a number in prose. Several are units to Pint, and none is worth loading it."""

_PROSE_WORDS = re.compile(
    r"(?i:point|count|pixel|px|unit|sigma|gamma|lambda|alpha|zeta|fermi|cycle|turn|section|dot|bit"
    r"|link|shot|grade|debye|mass|particle|dev|hand|quarter|pi|mu|nu|eps|pp|th)s?"
    r"|[bcdehklrtuBDMRUαγεζλμπσ]|k[BFT]|Tc|Ne"
)
"""Units and constants to Pint that in an analysis nearly always mean something else."""
_RARE_PREFIXES = re.compile(r"(?:quec|ron|yo|ze|atto|exa|quet|deca|[a-z]+bi$)")

_OPENING = re.compile(
    r"(?<=[\d)\]⟧⟫}]) ?+(?![\d(])|(?P<apart>(?<=[\d)\]⟧⟫])(?:-|\s{1,3}+)(?=[^\s(]++[ \t]*+$)|[(\[{]"
    r"|\bin (?:units of )?|(?<=\w )/ |\b[Uu]nits?\"?: ?\"?)",
    re.MULTILINE,
)
"""Where a reply may state a unit: after a number, or apart from it, as in "k (1/nm)"."""

_NAMING = re.compile(r" ?[=≈]")

UNIT = r"⟨[^⟨⟩\n]++⟩"
"""A pattern for a unit that `mark_units` has found."""


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    """As it was written."""
    powers: _Powers

    def measures_like(self, other: "Unit") -> bool:
        return converted(1.0, self, other) is not None


def conversion_factor(stated: str, wanted: str) -> float | None:
    """What turns a number in one unit into the other.

    None if they measure different things, if either is unknown, or if no factor does it, as from
    °C to K.
    """
    one, other = read_unit(stated), read_unit(wanted)
    return _converted(1.0, one.powers, other.powers, slips=False) if _is_ratio(one, other) else None


def is_unit(text: str) -> bool:
    """Whether the whole text spells a unit, such as "meV", "Å⁻¹" or "deg"."""
    powers = read_unit(text).powers
    return bool(powers) and all(_is_symbol(symbol) for symbol, _ in powers)


def measures(text: str) -> Measure | None:
    """What an axis in this unit is to a spectrum. A wavenumber in cm⁻¹ is no momentum."""
    standards: dict[Measure, str] = {"energy": "eV", "momentum": "1/Å", "angle": "deg"}
    for measure, standard in standards.items():
        if _own_readings(read_unit(text).powers) == read_unit(standard).powers:
            return measure
    for measure, standard in standards.items():
        factor = conversion_factor(text, standard) if is_unit(text) else None
        if factor and (measure != "momentum" or factor >= 1e-4):
            return measure
    return None


@functools.lru_cache(maxsize=1024)
def read_unit(name: str) -> Unit:
    """The unit of this name. One that cannot be taken apart is a symbol of its own."""
    text = _plain(name)
    spelt = {end: powers for end, powers, _ in _spelt(text, 0)}
    is_number = text in ("", "1", "dimensionless")
    return Unit(name, () if is_number else spelt.get(len(text), ((text, 1),)))


def converted(value: float, stated: Unit | None, asked: Unit) -> float | None:
    """A reply's value in the asked unit, or None if it measures something else."""
    return value if stated is None else _converted(value, stated.powers, asked.powers, slips=True)


def mark_units(text: str, asked: Unit) -> str:
    """A reply's plain text with each unit that it states between ⟨ and ⟩."""
    text = text.replace("⟨", "(").replace("⟩", ")")
    # A user's own unit, such as "π/a", is known by its name.
    own_name = re.compile(rf"{re.escape(asked.name)}(?![\w'])" if asked.name else "(?!)")
    pieces, done = [], 0
    for opening in _OPENING.finditer(text):
        if (start := opening.end()) < done:
            continue
        end = _unit_end(text, start, asked, is_apart=bool(opening["apart"]))
        if own := own_name.match(text, start):
            end = max(end, own.end())
        if end > start:
            pieces += [text[done:start], f"⟨{text[start:end]}⟩"]
            done = end
    return "".join([*pieces, text[done:]])


def _unit_end(text: str, start: int, asked: Unit, *, is_apart: bool) -> int:
    """Where the longest unit that starts here ends."""
    best, is_asked = start, False
    for end, powers, factor in _spelt(text, start):
        symbol, is_spaced = _respelt(factor["symbol"]), factor["joint"] == " "
        if _own_readings(powers) == _own_readings(asked.powers):
            if symbol not in _SMALL_WORDS:
                best, is_asked = end, True
            continue
        is_prose = _is_small_word(symbol) or (is_spaced and is_asked and len(symbol) > 2)
        if is_prose or not _is_known(symbol):
            break
        is_letter = len(symbol) == 1 and symbol.isascii() and symbol.isalpha()
        could_be_a_word = (
            _PROSE_WORDS.fullmatch(symbol)
            or (is_spaced and len(symbol) > 3)
            or (is_letter and is_apart and best == start)
            or (is_letter and (is_spaced or best == start) and _NAMING.match(text, end))
            or (symbol == "A" and re.match(r" [a-z]", text[end : end + 2]))
        )
        # Such a word is a unit only if the answer could be in it.
        if not could_be_a_word or (asked.powers and Unit("", powers).measures_like(asked)):
            best, is_asked = end, False
    return best


def _spelt(text: str, start: int) -> Iterator[tuple[int, _Powers, re.Match[str]]]:
    """Each longer stretch from `start` that has the form of a unit: its end, powers, last part."""
    powers: Counter[str] = Counter()
    group: Counter[str] | None = None
    position, group_sign = start, 1
    for _ in range(_MOST_FACTORS):
        factor = _FACTOR.match(text, position)
        if not factor:
            return
        joint = (factor["joint"] or "").strip()
        sign = -1 if joint in ("/", "per") else 1
        # A bracket after a space opens a remark.
        if factor["open"] and (group is not None or factor["joint"] == " "):
            return
        if position == start and joint and sign == 1:
            return
        if factor["open"]:
            group, group_sign, sign = Counter(), sign, 1
        power = sign * _exponent(factor["power"]) * (-1 if factor["inverse"] else 1)
        (powers if group is None else group)[_respelt(factor["symbol"])] += power
        position = factor.end()
        if factor["close"] and group is None:
            yield factor.start("close"), _sorted(powers), factor
            return
        if factor["close"] and group is not None:
            outer = group_sign * _exponent(factor["outer"])
            powers.update({symbol: power * outer for symbol, power in group.items()})
            group = None
        if group is None:
            yield position, _sorted(powers), factor


def _exponent(spelling: str | None) -> int:
    return int(re.sub(r"[^-\d]", "", spelling or "1"))


def _sorted(powers: Counter[str]) -> _Powers:
    return tuple(sorted(powers.items()))


def _plain(name: str) -> str:
    """A unit's name as a reply's plain text would hold it, from a label by Igor or Origin too."""
    text = re.sub(r"[⁺⁻⁰¹²³⁴-⁹]+", r"^\g<0>", name.strip())
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = _RAISED.sub(lambda found: f"^{found[1].strip('(){}')}", text)
    return re.sub(r" ?[·⋅*] ?", "×", re.sub(r"\b(Å?A?ng)\.", r"\1", text))


@functools.lru_cache(maxsize=4096)
def _respelt(symbol: str) -> str:
    for pattern, replacement in _SPELLINGS:
        symbol = pattern.sub(replacement, symbol)  # type: ignore[call-overload]
    return symbol


def _own_readings(powers: _Powers) -> _Powers:
    """The powers with Å for A, and the like."""
    return tuple(sorted((_OTHER_MEANINGS.get(symbol, symbol), power) for symbol, power in powers))


def _readings(powers: _Powers) -> list[_Powers]:
    return list(dict.fromkeys([powers, _own_readings(powers)]))


def _is_symbol(symbol: str) -> bool:
    """Whether it is a unit, and no likelier to be a word."""
    return not (_is_small_word(symbol) or _PROSE_WORDS.fullmatch(symbol)) and _is_known(symbol)


def _is_small_word(symbol: str) -> bool:
    return symbol != "A" and symbol.lower() in _SMALL_WORDS


def _is_known(symbol: str) -> bool:
    return symbol in ("eV", "Å", "deg") or _pint_name(symbol) is not None


def _is_ratio(one: Unit, other: Unit) -> bool:
    return _converted(0.0, one.powers, other.powers, slips=False) == 0


def _converted(value: float, stated: _Powers, asked: _Powers, *, slips: bool) -> float | None:
    if _own_readings(stated) == _own_readings(asked):
        return value
    for wanted in _readings(asked):
        for given in _readings(stated):
            for meant in _with_slips(given, wanted) if slips else [given]:
                if line := _conversion(meant, wanted):
                    factor, offset = line
                    # In decimal, so that 32 meV is exactly 0.032 eV.
                    return float(Decimal(repr(value)) * factor + offset)
    return None


def _with_slips(given: _Powers, wanted: _Powers) -> Iterator[_Powers]:
    """The stated unit, and then what it means where a band's slope or its velocity is asked for."""
    yield given
    slope, speed = (("eV", 1), ("Å", 1)), (("m", 1), ("s", -1))
    if _conversion(wanted, slope) or _conversion(wanted, speed):
        # A slope is ħ times a velocity. eV/Å is a common slip for eV·Å, and can mean nothing else.
        for powers in given, tuple((symbol, abs(power)) for symbol, power in given):
            yield from (powers, (*powers, ("ħ", 1)), (*powers, ("ħ", -1)))


@functools.lru_cache(maxsize=1024)
def _conversion(given: _Powers, wanted: _Powers) -> tuple[Decimal, Decimal] | None:
    """The factor and offset from one unit to the other, if they measure the same thing."""
    import pint

    one, other = _pint_unit(given), _pint_unit(wanted)
    if one is None or other is None:
        return None
    registry = _registry()
    try:
        # By root units, since to Pint an angle and a percentage have one dimension.
        if registry.get_root_units(one)[1] != registry.get_root_units(other)[1]:
            return None
        at = [registry.convert(Decimal(x), one, other) for x in range(3)]
    except (pint.PintError, ArithmeticError, TypeError):
        return None
    is_linear = math.isclose(at[2] - at[1], at[1] - at[0])
    return (at[1] - at[0], at[0]) if is_linear else None


def _pint_unit(powers: _Powers) -> Any:
    """Built from its parts, since Pint's own parser would work out any sum in a reply."""
    unit = _registry().dimensionless
    for symbol, power in powers:
        if (name := _pint_name(symbol)) is None:
            return None
        if name.startswith("degree_") and (len(powers) > 1 or power != 1):
            name = f"delta_{name}"
        unit *= _registry().Unit(name) ** power
    return unit


@functools.lru_cache(maxsize=4096)
def _pint_name(symbol: str) -> str | None:
    # A name may be capitalised, as in "Kelvin" and "kOhm". A symbol's case tells units apart.
    spellings = [symbol]
    if len(symbol) > 2 and symbol[-2:].islower():
        spellings += [symbol[0] + symbol[1:].lower(), symbol.lower()]
    for spelling in [*spellings, *([symbol.upper()] if symbol in ("°c", "°f") else [])]:
        for prefix, name, _ in _registry().parse_unit_name(spelling):
            is_offset = prefix and name.startswith(("degree_", "deci", "neper", "octave", "decade"))
            if not is_offset and not _RARE_PREFIXES.match(prefix):
                return str(prefix + name)
    return None


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(non_int_type=Decimal)
