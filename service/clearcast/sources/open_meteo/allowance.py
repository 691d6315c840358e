"""A server's rate limits, which all stations share, and who gets what is left of them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from clearcast.sources.base import SourceError
from clearcast.times import DAY_S, HOUR_S, MINUTE_S

# The free service's weighted calls for each clock minute, hour and day. A month allows 31 such days.
FREE_LIMITS = {MINUTE_S: 600, HOUR_S: 5000, DAY_S: 9600}
# One weighted call is up to ten series of up to 14 days.
SERIES_PER_CALL, DAYS_PER_CALL = 10, 14
# The free service answers one call at a time, and refuses an address with five pending.
_LIVE_PENDING, _PAST_PENDING = 3, 1
# A poll's live calls all come within a minute or two, so past guidance takes little of that limit.
PAST_SHARE_OF_MINUTE = 0.2


def weight_of(series: int, days: int) -> float:
    """What a call counts for. Its series are its variables times its models."""
    return max(1, series / SERIES_PER_CALL * max(1, days / DAYS_PER_CALL))


class UsedUp(SourceError):
    """A limit, or this priority's share of it, is reached until `retry_after_s` has passed."""


@dataclass(frozen=True)
class Priority:
    """A call is made only while its `share` of each limit is not used, and if it leaves others enough."""

    share: float = 1
    yields_to_slots: bool = False
    yields_to_refreshes: bool = False


FOR_SLOT = Priority()
REFRESH = Priority(yields_to_slots=True)


def for_past(share: float) -> Priority:
    return Priority(share, yields_to_slots=True, yields_to_refreshes=True)


class Allowance:
    """What has been used of one server's limits, and what the stations' live calls need of them."""

    def __init__(self, limited: bool) -> None:
        self.limited = limited
        self._lock = threading.Lock()
        self._used = dict.fromkeys(FREE_LIMITS, (0.0, 0.0))  # By window: its start, and the weight.
        self._daily_needs: dict[str, tuple[float, float]] = {}  # By feed: for slots, and for refreshes.
        self._for_slots = self._for_refreshes = 0.0
        self._remembered_needs = (0.0, 0.0)
        self._live_turns = threading.Semaphore(_LIVE_PENDING)
        self._past_turns = threading.Semaphore(_PAST_PENDING)

    def expect(self, feed: str, for_slots: float, for_refreshes: float) -> None:
        """Keep free the weight that a feed's live calls take each day."""
        with self._lock:
            slots_before, refreshes_before = self._daily_needs.get(feed, (0, 0))
            self._daily_needs[feed] = (for_slots, for_refreshes)
            self._for_slots += for_slots - slots_before
            self._for_refreshes += for_refreshes - refreshes_before

    @contextmanager
    def call(self, weight: float, priority: Priority, now: float) -> Iterator[None]:
        """Counts a call, and holds its place among those pending. Raises UsedUp if it must not be made."""
        if not self.limited:
            yield
            return
        self._spend(weight, priority, now)
        # Past guidance queues apart, so that a live call is never behind more than one such call.
        with self._past_turns if priority.yields_to_refreshes else self._live_turns:
            yield

    def _spend(self, weight: float, priority: Priority, now: float) -> None:
        with self._lock:
            used = {window: self._used_in(window, now) + weight for window in FREE_LIMITS}
            for window in sorted(FREE_LIMITS, reverse=True):  # The longest wait is the true one.
                limit = FREE_LIMITS[window]
                reserved = self._reserved_today(priority, now) if window == DAY_S else 0
                past_in_minute = window == MINUTE_S and priority.yields_to_refreshes
                share = PAST_SHARE_OF_MINUTE if past_in_minute else priority.share
                if used[window] > min(limit * share, limit - reserved):
                    text = "Open-Meteo's free allowance is used up for now; wait, or set api_key_env"
                    raise UsedUp(text, window - now % window)
            self._used = {window: (now - now % window, used[window]) for window in used}

    def _used_in(self, window: int, now: float) -> float:
        start, used = self._used[window]
        return used if start == now - now % window else 0

    def _reserved_today(self, priority: Priority, now: float) -> float:
        """Refreshes are spread over the day, while all slots may be still to come."""
        for_slots = max(self._for_slots, self._remembered_needs[0])
        for_refreshes = max(self._for_refreshes, self._remembered_needs[1]) * (1 - now % DAY_S / DAY_S)
        return for_slots * priority.yields_to_slots + for_refreshes * priority.yields_to_refreshes

    def to_json(self) -> dict[str, Any]:
        """For the cursor, so that a restart, or `clearcast once` from cron, does not count from zero."""
        with self._lock:
            used = [[window, *entry] for window, entry in self._used.items()]
            return {"used": used, "needs": [self._for_slots, self._for_refreshes]}

    def remember(self, stored: dict[str, Any], now: float) -> None:
        """Take in what an earlier process had counted."""
        with self._lock:
            for window, start, used in stored.get("used", ()):
                if start == now - now % window and used > self._used_in(window, now):
                    self._used[window] = (start, used)
            for_slots, for_refreshes = map(max, self._remembered_needs, stored.get("needs", (0, 0)))
            self._remembered_needs = (for_slots, for_refreshes)
