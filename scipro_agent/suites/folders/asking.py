"""What a question.toml asks for: a built-in type with its overrides, or the user's own quantity."""

import re
from dataclasses import dataclass, replace

from scipro_agent.datafiles.findings import Unreadable, quoted
from scipro_agent.datafiles.labels import standard_unit
from scipro_agent.suites.catalog import QuestionType, kinds
from scipro_agent.suites.folders.spec import QuestionKeys, Spec, did_you_mean
from scipro_agent.suites.question import Label

DESCRIPTIVE = ("quantity", "subject", "conventions", "fermi_level", "tier", "tags")
"""The keys that replace a type's own without changing any score."""
TYPE_NAME = re.compile(r"\w[\w .+-]{0,59}")
"""What a type of one's own may be called. An export names folders after it."""
_OWN_KEYS = ("quantity", "unit", "gamma", "form")


@dataclass(frozen=True)
class Ask:
    kind: QuestionType
    answer_factor: float | None
    """From the answers' stated unit to the kind's. None where question.toml states no unit."""
    has_own_gamma: bool


def built_in(name: str | None) -> QuestionType | None:
    """The type as it applies to any data: where E_F lies is known only of our own simulations."""
    by_lower_case = {known.lower(): kind for known, kind in kinds().items()}
    kind = by_lower_case.get((name or "").lower())
    return kind and replace(kind, fermi_level="")


def is_built_in(kind: QuestionType) -> bool:
    return kind.name in kinds()


def is_reserved(name: str) -> bool:
    """Whether the baselines and the reports would take a type of this name for one of ours."""
    from scipro_agent.suites.frontier import ladders

    return built_in(name) is not None or name in ladders()


def label_of(kind: QuestionType, suite: str, question_id: str, noise: float | None) -> Label:
    return Label(suite, question_id, kind.name, noise, tier=kind.tier, tags=kind.tags)


def ask_of(spec: Spec) -> Ask | None:
    """None if it rests on a key whose fault has been reported."""
    settings = spec.settings
    if spec.wrong_keys & {"type", *_OWN_KEYS}:
        return None
    is_complete = None not in (getattr(settings, key) for key in _OWN_KEYS)
    is_own = not settings.type or (is_complete and not built_in(settings.type))
    kind, factor = (_own(settings), 1.0) if is_own else _typed(settings)
    given = {key: value for key in DESCRIPTIVE if (value := getattr(settings, key)) is not None}
    kind = replace(kind, **given)
    if settings.gamma:
        gamma = rescaled(settings.gamma, factor or 1)
        kind = replace(kind, gamma=gamma, authors_gamma=gamma, relative_gamma=False)
    if settings.authors_gamma:
        kind = replace(kind, authors_gamma=rescaled(settings.authors_gamma, factor or 1))
    return Ask(kind, factor, settings.gamma is not None)


def rescaled(value: float, factor: float) -> float:
    """Without the product's rounding error: 31601 meV is exactly the 31.601 that one would type."""
    return value if factor == 1 else float(f"{value * factor:.14g}")


def _own(settings: QuestionKeys) -> QuestionType:
    quantity, unit, gamma, form = (getattr(settings, key) for key in _OWN_KEYS)
    if not quantity or None in (unit, gamma, form):
        missing = [key for key in _OWN_KEYS if getattr(settings, key) is None] or ["quantity"]
        raise Unreadable(
            f"it lacks {', '.join(missing)}. Give quantity, unit, gamma and form, "
            'or a built-in type such as type = "A1".'
        )
    if (name := settings.type or "") and (is_reserved(name) or not TYPE_NAME.fullmatch(name)):
        raise Unreadable(
            f"a type of your own cannot be called {quoted(name)}. Give it a short name of letters, "
            "digits and _ that no built-in type has."
        )
    return QuestionType(name, quantity, unit, form, gamma, gamma)


def _typed(settings: QuestionKeys) -> tuple[QuestionType, float | None]:
    if (kind := built_in(settings.type)) is None:
        hint = did_you_mean(settings.type or "", kinds())
        raise Unreadable(
            f"there is no type {quoted(settings.type)}.{hint} `scipro-agent questions list` shows "
            "them all; a type of your own needs quantity, unit, gamma and form beside it."
        )
    if settings.statement:  # which says for itself how many numbers it wants
        kind = replace(kind, form=settings.form or kind.form, count=None)
    if settings.form not in (None, kind.form):
        raise Unreadable(f'the form of {kind.name} is "{kind.form}". Remove form, or remove type.')
    if settings.authors_gamma and not settings.gamma:
        raise Unreadable("authors_gamma needs gamma beside it.")
    if settings.unit is None or settings.unit == kind.unit:
        return kind, None if settings.unit is None else 1.0
    stated, ours = standard_unit(settings.unit), standard_unit(kind.unit)
    if stated and ours and stated.dimension == ours.dimension:
        return kind, stated.factor
    if not settings.gamma:
        raise Unreadable(
            f"{kind.name} is scored in {kind.unit or 'plain numbers'}, to which "
            f"{quoted(settings.unit)} does not convert. Give gamma in your unit too."
        )
    return replace(kind, unit=settings.unit), 1.0
