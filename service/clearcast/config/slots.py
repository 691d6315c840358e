"""Settings of the times at which forecasts are issued."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from clearcast.config.base import Name, Settings, Zone

LAST_ISSUE = time(6)  # A forecast may always be issued until this hour of its day.
USUAL_PERCENTILES = (10, 50, 90)


class Bid(Settings):
    """What a MWh costs that the plant delivers too little, or too much, against its bid."""

    short_cost: float = Field(gt=0)
    long_cost: float = Field(gt=0)

    @property
    def quantile_level(self) -> float:
        """The newsvendor's critical ratio: bidding this quantile gives the least expected cost."""
        return self.long_cost / (self.short_cost + self.long_cost)


class BaseSlot(Settings):
    name: Name
    stations: frozenset[str] | None = None
    percentiles: tuple[Annotated[int, Field(ge=1, le=99)], ...] = USUAL_PERCENTILES
    bid: Bid | None = None
    timezone: Zone | None = None

    @field_validator("percentiles")
    @classmethod
    def _with_the_usual(cls, percentiles: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted({*percentiles, *USUAL_PERCENTILES}))


class UpdateSlot(BaseSlot):
    """Forecasts the rest of today, again and again while the sun is up."""

    every_minutes: Literal[5, 10, 15, 20, 30, 60, 120, 180]


class Slot(BaseSlot):
    """Forecasts whole days, once a day."""

    at: time
    days_ahead: tuple[Annotated[int, Field(ge=0, le=7)], ...] = Field(min_length=1)

    @field_validator("at", mode="before")
    @classmethod
    def _clock_time(cls, at: object) -> time:
        try:
            parsed = time(*map(int, str(at).split(":", 2)))  # type: ignore[arg-type]
        except ValueError:
            raise ValueError('write a time from "00:00" to "23:59"') from None
        return parsed

    @field_validator("days_ahead")
    @classmethod
    def _each_once(cls, days: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(days)))

    @model_validator(mode="after")
    def _in_time(self) -> Self:
        if 0 in self.days_ahead and self.timezone is None and self.at > LAST_ISSUE:
            raise ValueError("days_ahead = [0] needs `at` to be 06:00 or earlier; use days_ahead = [1]")
        return self


def _kind_of_slot(raw: object) -> str:
    updates = isinstance(raw, UpdateSlot) or (isinstance(raw, dict) and "every_minutes" in raw)
    return "(updates)" if updates else "(days)"


AnySlot = Annotated[
    Annotated[Slot, Tag("(days)")] | Annotated[UpdateSlot, Tag("(updates)")], Discriminator(_kind_of_slot)
]
DEFAULT_SLOTS = (
    Slot(name="evening", at=time(21), days_ahead=(1,)),
    Slot(name="morning", at=time(4), days_ahead=(0, 1)),
)
