"""Numbers and names as every report writes them."""

from collections.abc import Iterable, Sequence

from scipro_agent.runs.store.records import Spend
from scipro_agent.scoring.statistics import Mean

NONE = "–"


def score(value: Mean | float | None, *, signed: bool = False, digits: int = 3) -> str:
    if value is None:
        return NONE
    number = round(value.mean if isinstance(value, Mean) else value, digits) + 0.0
    return f"{number:{'+' if signed and number else ''}.{digits}f}"  # Zero has no sign.


def interval(estimate: Mean | None, digits: int = 3) -> str:
    if estimate is None or estimate.low is None:
        return NONE
    return f"{estimate.low:.{digits}f}–{estimate.high:.{digits}f}"


def margin(difference: Mean | None) -> str:
    if difference is None or difference.high is None:
        return NONE
    return f"±{difference.high - difference.mean:.3f}"


def ratio(value: float | None) -> str:
    if value is None:
        return NONE
    return f"{value:.2f}" if value < 1000 else f"{value:.0e}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last


def numbered(noun: str, values: Sequence[object]) -> str:
    """Such as "seed 0", "seeds 0 and 2" or "rungs 1 to 8"."""
    first = values[0]
    if (
        len(values) > 2
        and isinstance(first, int)
        and [*values] == [*range(first, first + len(values))]
    ):
        return f"{noun}s {first} to {values[-1]}"
    return f"{noun}{'s' * (len(values) > 1)} {listed(values)}"


def share(part: int, whole: int) -> str:
    """A percentage that is 0% or 100% only where it is exactly that."""
    if 0 < part < whole and (rounded := round(100 * part / whole)) in (0, 100):
        return ">99%" if rounded else "<1%"
    return f"{part / whole:.0%}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def cost(spend: Spend) -> str:
    usd = f"${spend.cost:,.2f}" if spend.cost >= 0.1 or not spend.cost else f"${spend.cost:.4f}"
    return _at_least(usd, spend.unpriced, spend.requests)


def tokens(number: int, spend: Spend) -> str:
    size, prefix = next(
        (unit for unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if number >= 0.9995 * unit[0]),
        (1, ""),
    )
    return _at_least(f"{number / size:.3g}{prefix}", spend.unmetered, spend.requests)


def _at_least(amount: str, unknown: int, requests: int) -> str:
    if not unknown:
        return amount
    return "unknown" if unknown >= requests else f"≥{amount}"
