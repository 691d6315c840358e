"""Which past slots have their guidance, and when each hole is asked for again. It lives in the cursor."""

from datetime import date
from typing import Any, NamedTuple

from clearcast.config import Slot
from clearcast.sources.open_meteo.client import Host
from clearcast.sources.open_meteo.plan import Issue
from clearcast.times import DAY_S, HOUR_S, ONE_DAY

# Most holes close within hours, some after weeks, and some never: those cost a call each month.
FIRST_RETRY_S, RETRY_GROWTH, LONGEST_RETRY_S = HOUR_S, 4, 30 * DAY_S


class Entry(NamedTuple):
    """A hole, last asked for at `asked_at`. With no wait, there is no hole."""

    asked_at: int = 0
    wait_s: int = 0

    def is_due(self, now: float) -> bool:
        return self.wait_s > 0 and not 0 <= now - self.asked_at < self.wait_s


FILLED = Entry()
Page = dict[date, Entry]  # By the day of issue. A day that is not there has never been asked for.


class Ledger:
    """A page for each archive, weather model and slot. It is stored as runs of days with the same entry."""

    def __init__(self, stored: dict[str, list[Any]], now: float) -> None:
        self._stored, self._now = stored, int(now)
        self._pages: dict[str, Page] = {}

    def page(self, host: Host, model: str, slot: Slot) -> Page:
        # A slot that is renamed needs nothing new; one that is moved does.
        key = f"{host} {model} {slot.at} {slot.timezone or 'local'} {','.join(map(str, slot.days_ahead))}"
        if key not in self._pages:
            self._pages[key] = {
                date.fromordinal(first + n): Entry(*entry)
                for first, days, *entry in self._stored.get(key, ())
                for n in range(days)
            }
        return self._pages[key]

    def note(self, host: Host, model: str, issue: Issue, filled: bool) -> None:
        page = self.page(host, model, issue.slot)
        wait_s = RETRY_GROWTH * page.get(issue.day, FILLED).wait_s or FIRST_RETRY_S
        page[issue.day] = FILLED if filled else Entry(self._now, min(wait_s, LONGEST_RETRY_S))

    def to_json(self) -> dict[str, list[Any]]:
        return self._stored | {key: _runs_of_days(page) for key, page in self._pages.items()}


def _runs_of_days(page: Page) -> list[list[int]]:
    """The first day's ordinal, the number of days, and their entry."""
    runs: list[list[int]] = []
    for day, entry in sorted(page.items()):
        if page.get(day - ONE_DAY) == entry:
            runs[-1][1] += 1
        else:
            runs.append([day.toordinal(), 1, *entry])
    return runs
