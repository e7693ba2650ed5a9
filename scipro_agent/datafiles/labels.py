"""An axis's label: its clean spelling, its unit, and what it says that the axis measures."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from scipro_agent.datafiles.files import FULL_WIDTH
from scipro_agent.scoring.units import Measure, conversion_factor, measures

TURNED_BINDING_ENERGY = "E − E_F = −E_B (eV)"
"""An axis that was a binding energy, as the answers on it still are. The baselines know it too."""

_LONGEST = 120
_STANDARDS = {"eV": (1, 0), "1/Å": (0, 1), "eV·Å": (1, -1)}
_NAMES: dict[Measure, str] = {
    "energy": r"energ\w*|e|e_?(?:kin|bin|k|b)\w*|[kb]\.?e|ω|omega",
    # ERLabPy's angles are alpha and beta, and PyARPES's are phi and psi.
    "angle": r"angle\w*|theta\w*|θ|phi|φ|psi|alpha|beta|polar|tilt",
    "momentum": r"moment\w*|wave.?vector|k_?(?:[xyzp]|par\w*)?",
}
_LETTER = r"[^\W\d_]"
# A word, with what could make it an inverse or a multiple. `scoring.units` says what it is.
_UNIT_LIKE = re.compile(
    rf"(?i)(?:1 ?/ ?|(?:inv\.?|inverse|per)[ _])?(?:milli[- ])?(?:electron[- ])?{_LETTER}+"
    r"(?:\.? ?(?:\^|\*\*|\\S|\\\+)?(?:[-−⁻][1¹]|\([-−]1\)|\{[-−]1\}))?|°(?!\w)"
)
_AFTER_A_POWER_OF_TEN = re.compile(r"(?<![\w.])(?:10+|1e\S+|10\S+) ?[x×*]? ?$")


class StandardUnit(NamedTuple):
    """A decimal multiple of eV, Å⁻¹ or eV·Å."""

    factor: float
    dimension: tuple[int, int]
    """The powers of eV and of Å⁻¹."""


def tidy_label(text: str) -> str:
    """One short line, without the marks of a comment."""
    text = unicodedata.normalize("NFC", text[: 4 * _LONGEST]).translate(FULL_WIDTH)
    text = re.sub(r"\\\+\(([^()]*)\)", r"^\1", text)  # Origin's superscript
    shown = "".join(char if char.isprintable() else " " for char in text.replace("–", "-"))
    label = " ".join(shown.replace('"', " ").split()).lstrip("#%! ").rstrip(": ")
    return "" if re.fullmatch(r"Unnamed: \d+|nan|NaN|-+", label) else label[:_LONGEST].strip()


def as_one_name(label: str) -> str:
    """In a clean table's corner, " / " parts the two names, so neither may hold it."""
    return label.replace(" / ", "/")


def label_of(name: object, unit: object = None) -> str:
    """The label "name (unit)", of a name and a unit as a library hands them over."""
    text, in_unit = (tidy_label(as_text(part)) for part in (name, unit))
    return as_one_name(text if text == in_unit else with_unit(text, in_unit))


def variable_label(name: object, attributes: Mapping[str, Any]) -> str:
    """The label of a variable of xarray, NetCDF or NeXus. Its long name counts if it says more."""
    name, long = as_text(name), as_text(attributes.get("long_name"))
    if long and (role_of(name) is None or (is_binding_energy(long) and name != "eV")):
        name = long
    unit = attributes.get("units", attributes.get("unit"))
    return label_of("" if name == "__xarray_dataarray_variable__" else name, unit)


def as_text(value: object) -> str:
    """A text from a binary file, which may be bytes, an array of one text, or absent."""
    if getattr(value, "size", 0) == 1:
        value = value.item()  # type: ignore[attr-defined]
    if not isinstance(value, bytes):
        return "" if value is None else str(value)
    # Such formats are UTF-8 today, and were in the system's code page before.
    text = (raw := value.partition(b"\0")[0]).decode(errors="replace")
    return raw.decode("cp1252", "replace") if "\ufffd" in text else text


def with_unit(name: str, unit: str) -> str:
    unit = unit[1:-1] if unit[1:-1] == bracketed(unit) else unit
    return f"{name} ({unit})".strip() if unit and not bracketed(name) else name


def bracketed(label: str) -> str | None:
    """The unit of "Temperature (K)" or "Temperature [K]"."""
    match = re.search(r"[(\[]([^()\[\]]+)[)\]]$", label)
    return match[1].strip() if match else None


def stem(label: str) -> str:
    """A label without its unit, and without capitals unless it is a symbol: T is no t."""
    name = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", label)
    return name.casefold() if len(name) > 1 else name


def are_alike(first: str, second: str) -> bool:
    """Whether two labels are the same but for capitals, or for a unit that only one gives."""
    units = {unit.casefold() for unit in (bracketed(first), bracketed(second)) if unit}
    return len(units) < 2 and stem(first) == stem(second) != ""


def standard_unit(text: str) -> StandardUnit | None:
    """The unit that `text` spells, if a built-in type converts it: from µeV to keV, nm⁻¹, eV·nm."""
    if text in (spelt := _STANDARDS | {"Å⁻¹": (0, 1)}):  # which spares loading Pint
        return StandardUnit(1.0, spelt[text])
    for standard, dimension in _STANDARDS.items():
        if factor := conversion_factor(text, standard):
            power = round(math.log10(factor))
            is_near = power in ((-1, 0) if dimension == (0, 1) else range(-6, 5))
            if is_near and math.isclose(factor, 10.0**power):
                return StandardUnit(10.0**power, dimension)
    return None


def axis_measure(unit: str) -> Measure | None:
    """What an axis in this unit measures, if it is a unit of a photoemission spectrum's axes."""
    measure = measures(unit) if len(unit) < 30 else None
    return measure if measure == "angle" or (measure and standard_unit(unit)) else None


def units_in(label: str, measure: Measure) -> Iterator[re.Match[str]]:
    """A label's units of this measure, from the last: in "E − 21.2 eV (meV)" that is the axis's."""
    words = reversed(list(_UNIT_LIKE.finditer(label)))
    return (word for word in words if axis_measure(word[0]) == measure)


def role_of(label: str) -> Measure | None:
    """What an axis measures. Its unit is asked first, as the surer sign."""
    if (unit := bracketed(label)) and (measure := axis_measure(unit)):
        return measure
    for text in unit or "", label:
        for role, names in _NAMES.items():
            is_named = re.search(rf"(?i)(?<!{_LETTER})(?:{names})(?!{_LETTER})", text)
            if is_named or any(units_in(text, role)):
                return role
    return None


def is_binding_energy(label: str) -> bool:
    is_named_so = re.search(r"(?i)binding|\be_?b(?:in\w*)?\b|\bb\.?e\b", label)
    return bool(is_named_so) and label != TURNED_BINDING_ENERGY


def standardise(label: str, role: Measure) -> tuple[str, float] | None:
    """The label in eV or Å⁻¹ and the factor that leads there, if it names a unit that converts."""
    word = next(units_in(label, role), None)
    if word is None or (unit := standard_unit(word[0])) is None:
        return None
    before, after = label[: word.start()], label[word.end() :]
    if _AFTER_A_POWER_OF_TEN.search(before):
        return None  # "(10⁻³ eV)" is no plain eV
    standard = "eV" if role == "energy" else "1/Å"
    return (label if unit.factor == 1 else before + standard + after), unit.factor
