"""A run's settings: the flags of `scipro-agent run`, and the keywords of `scipro_agent.run`."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from scipro_agent.episode import SandboxRules
from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.protocol import BackendName

ModelMode = Literal["text", "image", "sandbox"]
Dollars = Annotated[float, Field(ge=0)]
Seconds = Annotated[float, Field(gt=0, le=1_000_000)]

SANDBOX_SETTINGS = (
    *("sandbox", "packages", "max_turns", "cell_timeout", "time_limit", "images", "inline_tables"),
)


class Options(TypedDict, total=False):
    """Settings as a caller gives them. None means the default."""

    mode: str | Sequence[str] | None
    base_url: str | None
    key_variable: str | None
    label: str | None
    same_model: bool | None
    effort: str | None
    max_tokens: int | None
    extra: Mapping[str, Any] | None
    system: str | Path | None
    price: tuple[float, float] | None
    sandbox: BackendName | None
    packages: str | Sequence[str] | None
    max_turns: int | None
    cell_timeout: float | None
    time_limit: float | None
    images: bool | None
    inline_tables: bool | None
    out: str | Path | None
    repeats: int | None
    concurrency: int | None
    baselines: bool | None
    max_cost: float | None
    batch: bool | None
    scheduler: str | None
    no_tls: bool | None


def _modes(given: object) -> object:
    names = given if isinstance(given, list | tuple) else [given]
    words = (word.strip() for name in names for word in str(name).split(","))
    return [
        *dict.fromkeys(m for w in words for m in (("text", "sandbox") if w == "both" else (w,)))
    ]


def _requirements(given: Any) -> object:
    if not given:
        return ()
    from scipro_agent.sandboxes.packages import parse_requirements

    return parse_requirements([given] if isinstance(given, str) else given)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    mode: Annotated[tuple[ModelMode, ...], BeforeValidator(_modes), Field(min_length=1)] = (
        "sandbox",
    )
    base_url: str | None = None
    key_variable: str | None = None
    label: str | None = Field(default=None, pattern=r"^\S([^\p{C}]*\S)?$", max_length=80)
    same_model: bool = False
    effort: str | None = None
    max_tokens: int | None = Field(default=None, ge=1, le=100_000_000)
    extra: dict[str, JsonValue] = {}
    system: Path | None = None
    price: tuple[Dollars, Dollars] | None = None
    sandbox: BackendName = "auto"
    packages: Annotated[tuple[str, ...], BeforeValidator(_requirements)] = ()
    max_turns: int = Field(default=SandboxRules.max_turns, ge=1, le=10_000)
    cell_timeout: Seconds = SandboxRules.cell_timeout
    time_limit: Seconds | None = None
    """By default that of the questions' suite."""
    images: bool = False
    inline_tables: bool = False
    out: Path = Path("runs")
    repeats: int = Field(default=1, ge=1, le=1000)
    concurrency: int = Field(default=8, ge=1, le=1000)
    baselines: bool = True
    max_cost: Dollars | None = None
    batch: bool = False
    scheduler: str | None = None
    no_tls: bool = False

    @property
    def folder(self) -> Path:
        return self.out.expanduser()

    def rules(self, suites_time_limit: float | None = None) -> SandboxRules:
        return SandboxRules(
            max_turns=self.max_turns,
            cell_timeout=self.cell_timeout,
            time_limit=self.time_limit or suites_time_limit or SandboxRules.time_limit,
            images=self.images,
            inline_tables=self.inline_tables,
            extra_packages=self.packages,
            isolated=self.sandbox != "local",
        )


def validate(options: Mapping[str, Any]) -> Settings:
    try:
        settings = Settings.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            raise unknown_setting(name, list(Settings.model_fields)) from None
        why = "It takes one line of text" if name == "label" else fault["msg"]
        is_huge = isinstance(fault["input"], int) and abs(fault["input"]) > 10**20
        given = "so large" if is_huge else repr(fault["input"])[:80]
        raise UsageError(f"--{name.replace('_', '-')} cannot be {given}. {why}.") from None
    if settings.batch and settings.mode == ("sandbox",):
        raise UsageError("--batch is for text mode: a batch cannot run a tool. Add --mode text.")
    return settings


def unknown_setting(name: str, known: Sequence[str]) -> UsageError:
    nearest = get_close_matches(name[:80], known, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Use {', '.join(known)}."
    return UsageError(f"There is no setting {name[:80]!r}. {advice}")
