"""The messages that consumers get. The JSON Schemas in docs/ are generated from these."""

from datetime import date as Date
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

# The `type` of each webhook event.
FORECAST_ISSUED, FORECAST_MISSED, FORECAST_UPDATED = "forecast.issued", "forecast.missed", "forecast.updated"
PORTFOLIO_ISSUED, PORTFOLIO_MISSED = "portfolio.issued", "portfolio.missed"
PORTFOLIO_UPDATED = "portfolio.updated"

Probability = Annotated[float, Field(ge=0, le=1)]
Reasons = Annotated[list[str], Field(description="Why it is degraded; see forecast.md. More may be added.")]


class _Message(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
    )


class Quantiles(_Message):
    p10: float
    p50: float
    p90: float


class PowerQuantiles(Quantiles):
    """It also has a `pN` for each of the slot's percentiles, and `bid` where the slot has one."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    mean: float


class ClassForecast(_Message):
    number: int = Field(alias="class", ge=1, le=3, description="1 is the cloudiest.")
    label: Literal["cloudy", "mixed", "clear"]
    probabilities: list[Probability] = Field(description="One for each class, cloudiest first.")
    thresholds: list[float] = Field(description="An index on a threshold belongs to the upper class.")


class _Interval(_Message):
    start: AwareDatetime
    end: AwareDatetime


class Interval(_Interval):
    ghi_w_m2: Quantiles
    power_kw: PowerQuantiles | None = Field(None, description="Mean AC power; null without a plant.")


class PortfolioInterval(_Interval):
    power_kw: PowerQuantiles


class UpdateInterval(_Interval):
    ghi_w_m2: Quantiles | None = Field(description="Null where the update is of a meter's power.")
    power_kw: PowerQuantiles | None = Field(description="Null without a plant.")


class _Dated(_Message):
    version: Literal[1] = Field(1, alias="schema")
    id: str = Field(description="The same on every delivery of this message.")
    slot: str
    date: Date = Field(description="The day that is forecast, in the station's or the market's time zone.")


class Missed(_Dated):
    """No forecast was issued for this slot, and none will be. A portfolio's has `portfolio` for `station`."""

    station: str
    days_ahead: int


class _Issued(_Dated):
    issued_at: AwareDatetime
    status: Literal["ok", "degraded", "no_sun"]
    reasons: Reasons


class Forecast(_Issued):
    """A forecast of one station day. For one station and date, the later `issued_at` wins."""

    station: str
    days_ahead: int
    last_observed_date: Date | None
    late: bool = Field(description="Issued more than ten minutes after its slot.")
    two_class: ClassForecast | None
    three_class: ClassForecast | None = Field(description="The likeliest class that agrees with `two_class`.")
    index: Quantiles | None = Field(description="The day's GHI over its clear-sky GHI.")
    ghi_wh_m2: Quantiles
    energy_kwh: PowerQuantiles | None = Field(description="The plant's AC energy; null without a plant.")
    profile: list[Interval] = Field(description="Each interval. Only the means add up to the day's.")


class PortfolioForecast(_Issued):
    """The total of several plants over one market day, from joint scenarios."""

    portfolio: str
    days_ahead: int
    timezone: str = Field(description="The zone of the market day.")
    late: bool = Field(description="Issued more than ten minutes after its slot.")
    filled: list[str] = Field(description="Members that were late or failed, and stand in by a fallback.")
    left_out: list[str] = Field(
        description="Members of whose size nothing is known yet. The total lacks them."
    )
    energy_kwh: PowerQuantiles
    profile: list[PortfolioInterval]
    schedule_kw: dict[str, list[float]] = Field(
        description="Each plant's part of the bid, or without one of the mean, in each interval of `profile`."
    )


class _Update(_Issued):
    last_observed_at: AwareDatetime | None = Field(description="The end of the newest reading that was used.")
    energy_kwh: PowerQuantiles | None = Field(description="Over `profile`; null without a plant.")
    profile: list[UpdateInterval] = Field(description="From the interval under way to the end of the day.")


class Update(_Update):
    """The rest of a station's day. It has no class, and changes no issued forecast."""

    station: str


class PortfolioUpdate(_Update):
    """The rest of a portfolio's day."""

    portfolio: str
    filled: list[str] = Field(description="Members that stand in by a fallback.")
    left_out: list[str] = Field(description="Members of whose size nothing is known yet.")


class Released(_Issued):
    """What a station's or a portfolio's forecast has had in every release. Files are taken back by it."""

    station: str | None = None
    portfolio: str | None = None
    days_ahead: int
    late: bool
    two_class: ClassForecast | None = None
    three_class: ClassForecast | None = None
    profile: list[_Interval]
