"""question.toml: its keys, and the ways in which people type them."""

import difflib
import math
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from scipro_agent.scoring.truth import Form, Numbers
from scipro_agent.suites.folders.files import (
    FULL_WIDTH,
    MAX_EXAMPLES,
    Unreadable,
    quoted,
    split_lines,
)
from scipro_agent.suites.folders.tables import Decimal

Model = TypeVar("Model", bound=BaseModel)
Tag = Literal["regression", "structure", "categorization"]

_TYPOGRAPHY = (
    str.maketrans("“”„‘’−–\u00a0\u202f\u3000", '"""\'\'--   ', "\u200b\ufeff") | FULL_WIDTH
)
# NaN, .5 and 5., as MATLAB and NumPy print them. Strings and comments match first, and so stay.
_LOOSE_NUMBER = re.compile(
    r"""(?s:"{3}.*?"{3}|'{3}.*?'{3})|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*"""
    r"|(?<![\w.])(?P<number>N[aA]N|(?:\.\d+|\d+\.)(?:[eE][-+]?\d+)?)(?![\w.])"
)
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


Text = Annotated[str, AfterValidator(_plain)]
Number = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Width = Annotated[Number, Field(gt=0)]


def _key(wanted: str) -> Any:
    return Field(None, description=wanted)


class Entry(BaseModel):
    """A [test] or [[examples]] table."""

    file: Text | None = _key("a file's name in quotes")
    answer: Annotated[Numbers, BeforeValidator(_answer)] | None = _key(
        "a number or a [list] of numbers, with decimal points and no unit"
    )


class Settings(BaseModel):
    """The keys at the top. Each is None where it is absent or wrong."""

    type: Text | None = _key('a built-in type in quotes, such as "A1"')
    quantity: Text | None = _key("a few words in quotes")
    unit: Text | None = _key('a unit in quotes, or ""')
    form: Annotated[Form, BeforeValidator(_spelled_as_key)] | None = _key(
        '"number", "per_row", "per_column" or "set"'
    )
    gamma: Width | None = _key("a number above 0")
    authors_gamma: Width | None = _key("a number above 0")
    noise: Number | None = _key("a number, 0 or more")
    uncertainty: Number | None = _key("a number, 0 or more")
    tier: Literal[1, 2, 3] | None = _key("1, 2 or 3")
    tags: tuple[Annotated[Tag, BeforeValidator(_spelled_as_key)], ...] | None = _key(
        'a [list] of "regression", "structure" and "categorization"'
    )
    source: Text | None = _key("text in quotes")
    subject: Text | None = _key("a sentence in quotes")
    conventions: Text | None = _key("a sentence in quotes")
    fermi_level: Text | None = _key("a sentence in quotes")
    statement: str | None = _key("text in quotes")
    verbatim: bool | None = _key("true or false")
    axes: Annotated[tuple[Text, ...], Field(min_length=2, max_length=3)] | None = _key(
        'two names or three, such as ["Temperature (K)", "Voltage (V)"]'
    )
    decimal: Decimal | None = _key('"." or ","')


@dataclass(frozen=True)
class Spec:
    settings: Settings
    entries: list[Entry]
    """The examples and, last, the test."""
    wrong_keys: set[str]
    """The settings that were given, but could not be used."""


def parse_spec(text: str, complain: Callable[[Unreadable], None]) -> Spec:
    """As much as can be understood. Each fault goes to `complain`; bad syntax is raised."""
    lines = split_lines(text)
    keys = _normalised(_parse_toml("\n".join(lines)))
    examples, test = _as_list(keys.pop("examples", [])), _as_list(keys.pop("test", []))
    if len(test) != 1:
        complain(Unreadable("it needs exactly one [test], with a file and an answer."))
    if len(examples) > MAX_EXAMPLES:
        raise Unreadable(f"it has {len(examples)} examples, past the limit of {MAX_EXAMPLES}.")
    checker = _Checker(lines, complain)
    settings = checker.validate(Settings, keys, 0)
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
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            plain = re.sub(r"(?m)^```.*", "", text.translate(_TYPOGRAPHY))
            return tomllib.loads(_LOOSE_NUMBER.sub(_as_toml_number, plain))
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.search(r"line (\d+)", place)
        raise Unreadable(
            f"it is not valid TOML: {cause[:100]}. Put text in quotes, write numbers with a "
            "decimal point, and give each key once.",
            int(line[1]) if line else text.rstrip().count("\n") + 1,
        ) from None


def _as_toml_number(match: re.Match[str]) -> str:
    return str(float(match["number"])) if match["number"] else match[0]


def _normalised(table: dict[str, Any]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for written, value in table.items():
        key = _spelled_as_key(written)
        if (key := _SYNONYMS.get(key, key)) in keys:
            raise Unreadable(f"{quoted(key)} is given twice. Keep one.")
        keys[key] = value
    return keys


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


@dataclass(frozen=True)
class _Checker:
    """Validates one table at a time, and finds the line of each fault."""

    lines: list[str]
    complain: Callable[[Unreadable], None]

    def entry(self, name: str, index: int, table: Any) -> Entry:
        header = re.compile(rf"\s*\[+\s*{name}?\s*\]", re.IGNORECASE)
        starts = [number for number, line in enumerate(self.lines, 1) if header.match(line)]
        start = starts[index] if index < len(starts) else 0
        keys = _normalised(table) if isinstance(table, dict) else {}
        if missing := [key for key in Entry.model_fields if key not in keys]:
            what = "[test]" if name == "test" else f"example {index + 1}"
            self.complain(Unreadable(f"{what} needs its {' and its '.join(missing)}.", start))
        return self.validate(Entry, keys, start)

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
            if key in Settings.model_fields:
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
        named = re.compile(rf"[\s\[\"']*{re.escape(key)}[\s\"']*[=\]]", re.IGNORECASE)
        later = enumerate(self.lines[start:], start + 1)
        return next((number for number, line in later if named.match(line)), None)
