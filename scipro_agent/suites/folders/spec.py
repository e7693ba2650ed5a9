"""question.toml: its keys, and the ways in which people type them."""

import codecs
import difflib
import math
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StrictInt, ValidationError

from scipro_agent.datafiles.files import FULL_WIDTH, DecimalMark, split_lines
from scipro_agent.datafiles.findings import Doubt, Unreadable, listed, quoted
from scipro_agent.scoring.truth import Form, Numbers
from scipro_agent.suites.selection import FIRST_SECRET_SEED
from scipro_agent.tomlfile import MOST_DOTS, has_long_key

MAX_BYTES = 2_000_000
MAX_EXAMPLES = 25
MAX_KEYS = 100

Model = TypeVar("Model", bound=BaseModel)
Tag = Literal["regression", "structure", "categorization"]
TableForm = Literal["number", "per_row", "per_column", "set"]
Acceptable = Literal[Doubt, "sweeps"]

_TYPOGRAPHY = (
    str.maketrans("“”„‘’−–\u00a0\u202f\u3000", '"""\'\'--   ', "\u200b\ufeff") | FULL_WIDTH
)
# NaN, .5 and 5., as MATLAB and NumPy print them. Strings and comments match first, and so stay.
# An unclosed string matches too, or each quote inside it would start the search again.
_LOOSE_NUMBER = re.compile(
    r"""(?s:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z))|"(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?|#.*"""
    r"|(?<![\w.])(?P<number>N[aA]N|(?:\.\d++|\d++\.)(?:[eE][-+]?\d++)?)(?![\w.])"
)
_LINES_SEARCHED = 1000
_SYNONYMS = {"example": "examples", "units": "unit", "γ": "gamma"}


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError
    try:
        number = float(value.translate(_TYPOGRAPHY) if isinstance(value, str) else value)
    except OverflowError:
        raise ValueError from None
    if math.isinf(number):
        raise ValueError
    return number


def _answer(value: Any) -> Numbers:
    if isinstance(value, str) and value.strip().startswith("["):
        value = value.strip().strip("[]").split(",")
    return [_number(item) for item in value] if isinstance(value, list) else _number(value)


def _spelled_as_key(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return re.sub(r"[- ]", "_", value.translate(_TYPOGRAPHY).strip().lower())


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _one_range_or_more(value: Any) -> Any:
    is_one = isinstance(value, list) and not any(isinstance(item, list) for item in value)
    return [value] if is_one else value


def _encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError from None
    return name


Text = Annotated[str, AfterValidator(_plain)]
Number = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Width = Annotated[Number, Field(gt=0)]
Signed = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Count = Annotated[StrictInt, Field(ge=1)]
Range = tuple[Signed, Signed]
Choice = Text | Count | dict[Text, Signed]
Spelled = BeforeValidator(_spelled_as_key)
Listed = BeforeValidator(_as_list)


def _key(wanted: str) -> Any:
    return Field(None, description=wanted)


class Preparation(BaseModel):
    """The keys on how to read a file. They stand at the top, or with one file for that alone."""

    axes: Annotated[tuple[Text, ...], Field(min_length=2, max_length=3)] | None = _key(
        'two names or three, such as ["Temperature (K)", "Voltage (V)"]'
    )
    decimal: DecimalMark | None = _key('"." or ","')
    encoding: Annotated[str, AfterValidator(_encoding)] | None = _key(
        'the name of an encoding, such as "mac-roman"'
    )
    select: Annotated[tuple[Choice, ...], Listed] | None = _key(
        "a name in quotes, a place from 1, a slice such as { beta = 2.5 }, or a [list] of those"
    )
    crop: (
        dict[Text, Range]
        | Annotated[tuple[Range, ...], BeforeValidator(_one_range_or_more), Field(max_length=2)]
        | None
    ) = _key("a range for each axis that it names, such as { energy = [16.8, 17.0] }")
    bin: Count | dict[Text, Count] | tuple[Count, Count] | None = _key(
        "a whole number from 1, or one for each axis that it names, such as { energy = 2 }"
    )
    convert: (
        Annotated[tuple[Annotated[Literal["binding_energy", "angle"], Spelled], ...], Listed] | None
    ) = _key('"binding_energy", "angle", or a [list] of both')
    photon_energy: Width | None = _key("a number above 0, in eV")
    work_function: Width | None = _key("a number above 0, in eV")
    kinetic_energy: Width | None = _key("a number above 0, in eV")
    normal_emission: Signed | None = _key("a number, in the unit of the angle")


class Entry(Preparation):
    """A [test] or [[examples]] table."""

    file: Text | None = _key("a file's name in quotes")
    answer: Annotated[Numbers, BeforeValidator(_answer)] | None = _key(
        "a number or a [list] of numbers, with decimal points and no unit"
    )


class NamedQuantity(BaseModel):
    """A [quantities.NAME] table, as the export of a frontier question has."""

    form: Annotated[Form, Spelled] | None = _key('"number", "list", "set" or "parts"')
    unit: str | None = _key('a unit in quotes, or ""')
    gamma: Width | None = _key("a number above 0")
    fields: tuple[str, ...] | None = _key("a [list] of names")
    period: Width | None = _key("a number above 0")
    counted: bool | None = _key("true or false")
    answer: Signed | list[Signed] | list[list[Signed]] | None = _key(
        "a number, a [list] of numbers, or a [list] of such lists"
    )


class QuestionKeys(Preparation):
    """The keys at the top. Each is None where it is absent or wrong."""

    type: Text | None = _key('a built-in type such as "A1", or a name of your own, in quotes')
    id: Annotated[Text, Field(min_length=1, max_length=200)] | None = _key("a name in quotes")
    seed: Annotated[StrictInt, Field(ge=0, lt=FIRST_SECRET_SEED)] | None = _key(
        "a whole number, 0 or more"
    )
    rung: Count | None = _key("a whole number from 1")
    files: tuple[str, ...] | None = _key("a [list] of file names")
    accept: Annotated[tuple[Annotated[Acceptable, Spelled], ...], Listed] | None = _key(
        f"a [list] of {listed(get_args(Acceptable))}"
    )
    quantity: Text | None = _key("a few words in quotes")
    unit: Text | None = _key('a unit in quotes, or ""')
    form: Annotated[TableForm, Spelled] | None = _key('"number", "per_row", "per_column" or "set"')
    gamma: Width | None = _key("a number above 0")
    authors_gamma: Width | None = _key("a number above 0")
    noise: Number | None = _key("a number, 0 or more")
    uncertainty: Number | None = _key("a number, 0 or more")
    tier: Literal[1, 2, 3] | None = _key("1, 2 or 3")
    tags: tuple[Annotated[Tag, Spelled], ...] | None = _key(
        'a [list] of "regression", "structure" and "categorization"'
    )
    source: Text | None = _key("text in quotes")
    subject: Text | None = _key("a sentence in quotes")
    conventions: Text | None = _key("a sentence in quotes")
    fermi_level: Text | None = _key("a sentence in quotes")
    statement: str | None = _key("text in quotes")
    verbatim: bool | None = _key("true or false")


@dataclass(frozen=True)
class Spec:
    settings: QuestionKeys
    entries: list[Entry]
    """The examples and, last, the test."""
    wrong_keys: set[str]
    """The settings that were given, but could not be used."""
    quantities: dict[str, NamedQuantity] = field(default_factory=dict)
    """In place of the entries, where the question asks for several things by name."""

    def preparation(self, entry: Entry) -> Preparation:
        """The keys at the top, and over them the entry's own."""
        keys = Preparation.model_fields
        given = [(k, v) for model in (self.settings, entry) for k, v in model if v is not None]
        return Preparation.model_construct(**{key: value for key, value in given if key in keys})


def parse_spec(text: str, complain: Callable[[Unreadable], None]) -> Spec:
    """As much as can be understood. Each fault goes to `complain`; bad syntax is raised."""
    lines = split_lines(text)
    return spec_of(_parse_toml("\n".join(lines)), complain, lines)


def spec_of(
    table: Mapping[str, Any], complain: Callable[[Unreadable], None], lines: Sequence[str] = ()
) -> Spec:
    """The same, of keys that are already parsed. In `lines` each fault's line is looked for."""
    keys, checker = _normalised(table), _Checker(lines, complain)
    if "quantities" in keys:
        named = checker.quantities(keys.pop("quantities"))
        settings = checker.validate(QuestionKeys, keys, 0)
        return Spec(settings, [], set(keys) - settings.model_fields_set, named)
    for key in {"files", "rung"} & keys.keys():
        complain(Unreadable(f"{key} belongs to an exported frontier question. Remove it."))
    examples, test = _as_list(keys.pop("examples", [])), _as_list(keys.pop("test", []))
    if len(test) != 1:
        complain(Unreadable("it needs exactly one [test], with a file and an answer."))
    if len(examples) > MAX_EXAMPLES:
        raise Unreadable(f"it has {len(examples)} examples, past the limit of {MAX_EXAMPLES}.")
    settings = checker.validate(QuestionKeys, keys, 0)
    entries = [checker.entry("examples", n, table) for n, table in enumerate(examples)]
    entries += [checker.entry("test", 0, table) for table in test[:1]]
    return Spec(settings, entries, set(keys) - settings.model_fields_set)


def _parse_toml(text: str) -> dict[str, Any]:
    # In a Windows path, "data\new.csv" would be legal TOML with a line break inside.
    text = re.sub(
        r'(?i)\bfile *= *"[^"\n]*"', lambda match: re.sub(r"\\(?![uU]\d)\\?", "/", match[0]), text
    )
    try:
        try:
            return _loads(text)
        except tomllib.TOMLDecodeError:
            plain = re.sub(r"(?m)^```.*", "", text.translate(_TYPOGRAPHY))
            return _loads(_LOOSE_NUMBER.sub(_as_toml_number, plain))
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.search(r"line (\d+)", place)
        raise Unreadable(
            f"it is not valid TOML: {cause[:100]}. Put text in quotes, write numbers with a "
            "decimal point, and give each key once.",
            int(line[1]) if line else text.rstrip().count("\n") + 1,
        ) from None


def _loads(text: str) -> dict[str, Any]:
    if has_long_key(text):
        raise Unreadable(f"it has a key of more than {MOST_DOTS} dotted parts.")
    return tomllib.loads(text)


def _as_toml_number(match: re.Match[str]) -> str:
    return str(float(match["number"])) if match["number"] else match[0]


def _normalised(table: Mapping[str, Any]) -> dict[str, Any]:
    if len(table) > MAX_KEYS:
        raise Unreadable(f"it has {len(table):,} keys in one table, past the limit of {MAX_KEYS}.")
    keys: dict[str, Any] = {}
    for written, value in table.items():
        key = _spelled_as_key(written)
        if (key := _SYNONYMS.get(key, key)) in keys:
            raise Unreadable(f"{quoted(key)} is given twice. Keep one.")
        keys[key] = value
    return keys


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:100], list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


@dataclass(frozen=True)
class _Checker:
    """Validates one table at a time, and finds the line of each fault."""

    lines: Sequence[str]
    complain: Callable[[Unreadable], None]

    def entry(self, name: str, index: int, table: Any) -> Entry:
        header = re.compile(rf"\s*\[+\s*{name}?\s*\]", re.IGNORECASE)
        starts = [number for number, line in enumerate(self.lines, 1) if header.match(line)]
        start = starts[index] if index < len(starts) else 0
        keys = _normalised(table) if isinstance(table, dict) else {}
        if missing := [key for key in ("file", "answer") if key not in keys]:
            what = "[test]" if name == "test" else f"example {index + 1}"
            self.complain(Unreadable(f"{what} needs its {' and its '.join(missing)}.", start))
        return self.validate(Entry, keys, start)

    def quantities(self, tables: Any) -> dict[str, NamedQuantity]:
        is_sound = isinstance(tables, dict) and 0 < len(tables) <= MAX_EXAMPLES
        if not (is_sound and all(isinstance(table, dict) for table in tables.values())):
            raise Unreadable("quantities must be a few tables, each headed [quantities.NAME].")
        return {n: self.validate(NamedQuantity, _normalised(t), 0) for n, t in tables.items()}

    def validate(self, model: type[Model], keys: dict[str, Any], start: int) -> Model:
        valid = {}
        for key, value in keys.items():
            if fault := self._fault(model, key, value):
                self.complain(Unreadable(fault, self._line_of(key, start)))
            else:
                valid[key] = value
        return model.model_validate(valid)

    def _fault(self, model: type[BaseModel], key: str, value: Any) -> str | None:
        if key not in model.model_fields:
            if key in QuestionKeys.model_fields:
                return f"{key} belongs at the top, before [[examples]] and [test]."
            if key in Entry.model_fields:
                return f"{key} belongs under [test] or [[examples]]."
            known = [*model.model_fields, "examples", "test"]
            return f"there is no key {quoted(key)}.{did_you_mean(key, known) or ' Remove it.'}"
        try:
            model.model_validate({key: value})
        except ValidationError:
            return f"{key} must be {model.model_fields[key].description}, not {quoted(value)}."
        return None

    def _line_of(self, key: str, start: int) -> int | None:
        named = re.compile(rf"[\s\[\"']*{re.escape(key[:100])}[\s\"']*[=\]]", re.IGNORECASE)
        later = enumerate(self.lines[start : start + _LINES_SEARCHED], start + 1)
        return next((number for number, line in later if named.match(line)), None)
