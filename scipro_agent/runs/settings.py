"""A run's settings: the flags of `scipro-agent run`, and the keywords of `scipro_agent.run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from scipro_agent.errors import UsageError
from scipro_agent.sandboxes.protocol import BackendName
from scipro_agent.solvers.rules import SandboxRules

RunMode = Literal["sandbox", "text", "both"]
Dollars = Annotated[float, Field(ge=0)]
Seconds = Annotated[float, Field(gt=0, le=1_000_000)]


class Options(TypedDict, total=False):
    """Settings as a caller gives them. None means the default."""

    mode: RunMode
    base_url: str | None
    effort: str | None
    max_tokens: int | None
    extra: Mapping[str, Any] | None
    price: tuple[float, float] | None
    sandbox: BackendName
    max_turns: int | None
    cell_timeout: float | None
    time_limit: float | None
    images: bool
    inline_tables: bool
    out: str | Path
    repeats: int
    concurrency: int | None
    baselines: bool
    max_cost: float | None
    batch: bool
    scheduler: str | None


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    mode: RunMode = "sandbox"
    base_url: str | None = None
    effort: str | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    extra: dict[str, JsonValue] = {}
    price: tuple[Dollars, Dollars] | None = None
    sandbox: BackendName = "auto"
    max_turns: int = Field(default=SandboxRules.max_turns, ge=1)
    cell_timeout: Seconds = SandboxRules.cell_timeout
    time_limit: Seconds = SandboxRules.time_limit
    images: bool = False
    inline_tables: bool = False
    out: Path = Path("runs")
    repeats: int = Field(default=1, ge=1, le=1000)
    concurrency: int = Field(default=8, ge=1, le=1000)
    baselines: bool = True
    max_cost: Dollars | None = None
    batch: bool = False
    scheduler: str | None = None

    @property
    def folder(self) -> Path:
        return self.out.expanduser()

    @property
    def rules(self) -> SandboxRules:
        return SandboxRules(
            self.max_turns, self.cell_timeout, self.time_limit, self.images, self.inline_tables
        )


def validate(options: Options) -> Settings:
    try:
        settings = Settings.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        flag = "--" + str(fault["loc"][0]).replace("_", "-")
        if fault["type"] == "extra_forbidden":
            known = ", ".join(Settings.model_fields)
            raise UsageError(f"There is no setting {fault['loc'][0]!r}. Use {known}.") from None
        raise UsageError(f"{flag} cannot be {fault['input']!r}. {fault['msg']}.") from None
    if settings.batch and settings.mode == "sandbox":
        raise UsageError("--batch is for text mode: a batch cannot run a tool. Add --mode text.")
    return settings
