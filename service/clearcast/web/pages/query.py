"""A reader's choices, which live in the page's address and so survive a refresh."""

from datetime import date, timedelta
from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import BeforeValidator, ConfigDict, Field

from clearcast.health.verdicts import HEADLINE_DAYS
from clearcast.health.wording import NEAR_DAYS
from clearcast.web.backend import Query

_DAYS_FROM_TODAY = {name.lower(): timedelta(days) for days, name in NEAR_DAYS.items()}
_YEARS = range(1900, 3000)  # Clear of the calendar's ends, where a day has no day before or after it.


def _day_or_word(text: str) -> str:
    if text not in _DAYS_FROM_TODAY and date.fromisoformat(text).year not in _YEARS:
        raise ValueError("write a date such as 2027-06-01")
    return text


class PageQuery(Query):
    model_config = ConfigDict(extra="ignore")  # Links pick up parameters on their way through mail and chat.

    classes: Annotated[Literal[2, 3], BeforeValidator(int)] = 2
    window: Annotated[Literal[30, 90, 365], BeforeValidator(int)] = HEADLINE_DAYS
    lead: str | None = None
    day: Annotated[str, BeforeValidator(_day_or_word)] | None = None  # A word follows the clock.
    show: Literal["power", "irradiance"] = "power"
    q: str = Field("", max_length=64)
    page: int = Field(1, ge=1)

    @property
    def class_key(self) -> str:
        """The field of a forecast that holds the chosen classes."""
        return {2: "two_class", 3: "three_class"}[self.classes]

    def chosen_date(self, today: date) -> date | None:
        if self.day is None:
            return None
        return (
            today + _DAYS_FROM_TODAY[self.day]
            if self.day in _DAYS_FROM_TODAY
            else date.fromisoformat(self.day)
        )

    def link(self, **changes: object) -> str:
        """To the same page."""
        return "?" + urlencode(self.model_dump(exclude_defaults=True) | changes)

    def carried(self, **more: object) -> str:
        """The choices that hold on another page too."""
        chosen = self.model_dump(include={"classes", "window"}, exclude_defaults=True) | more
        return f"?{urlencode(chosen)}" if chosen else ""


def day_parameter(day: date, today: date) -> str:
    return NEAR_DAYS.get((day - today).days, str(day)).lower()
