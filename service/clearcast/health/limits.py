"""When a wait or an age becomes a trouble. A test holds Prometheus's rules to the same figures."""

from clearcast.store.states import FeedState
from clearcast.times import DAY_S, HOUR_S, MINUTE_S

OVERDUE_S = 10 * MINUTE_S  # From then on, a forecast is marked `late`.
MISS_TOLD_S = DAY_S  # A miss cannot be mended, so it is told for a while only.
UNDELIVERED_S = 15 * MINUTE_S  # The first few retries have failed by then.
BACKUP_AGE_S = 2 * DAY_S  # They are daily, so one has been left out.
MODEL_AGE_S = 9 * DAY_S  # Retraining is weekly.
UNCLASSIFIED_DAYS = 3  # A gap or snow costs a day or two at any station.
LUCKY_WINDOW_DAYS = 30  # Scores over no more than this are mostly luck, and raise no trouble.
STALE_S = 36 * HOUR_S  # A daily total is 24 hours old just before the next one is due.
SILENT_INTERVALS = 1.5  # One value is overdue by half the usual wait.
SILENCE_GRACE_S = 2 * HOUR_S  # For a logger's restart, or an upload that comes late.


def age_limit_s(feed: FeedState) -> float:
    """How old a feed's newest value may be: a few hours for a logger of minutes, 36 for daily totals.

    Silence counts only up to the last read, since a logger is not to blame if nobody has looked.
    """
    if feed.interval_s is None or not feed.measures:
        return STALE_S
    return min(SILENT_INTERVALS * feed.interval_s + SILENCE_GRACE_S + feed.unread_s, STALE_S)


def is_stale(feed: FeedState) -> bool:
    return feed.age_s > age_limit_s(feed)
