"""What `store.overview` tells of the installation. Moments are Unix seconds."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

Message = dict[str, Any]  # An issued message's JSON, parsed. `clearcast.messages` describes it.


class LeadKey(NamedTuple):
    slot: str
    days_ahead: int

    @property
    def name(self) -> str:
        return f"{self.slot}-d{self.days_ahead}"


NO_LEAD = LeadKey("", 0)


class ClassScore(NamedTuple):
    """The scored days of one window, and for each model on how many of them it was wrong."""

    slot: str
    days_ahead: int
    classes: int
    window_days: int
    days: int = 0
    published: int = 0
    hmm: int = 0
    persistence: int = 0
    climatology: int = 0
    guidance: int | None = None
    only_published: int = 0
    only_persistence: int = 0

    def rate(self, model: str) -> float | None:
        wrong: int | None = getattr(self, model)
        return wrong / self.days if self.days and wrong is not None else None


class FeedState(NamedTuple):
    kind: str
    path: Path | None  # Where a table is read from. An address may hold a secret, and is never told.
    age_s: float  # Beyond the feed's delay and the end of polar night. Infinite if nothing has come yet.
    unread_s: float  # Since the last attempt to read it.
    interval_s: float | None = None  # The longest that its values usually keep us waiting.
    error: str | None = None
    failures_in_a_row: int = 0
    failures: int = 0
    bad_rows: int = 0
    refused_days: int = 0


class Undelivered(NamedTuple):
    """One station's messages that a webhook has not taken."""

    webhook: str
    state: str  # `pending`, or `dropped` within the last day.
    messages: int
    waiting_s: float  # Of the oldest.
    gone: bool


class StoredFinding(NamedTuple):
    """What a job has found wrong with a station. The text names the setting, if any, and the remedy."""

    reason: str
    key: str | None
    text: str


@dataclass(frozen=True, slots=True)
class StationState:
    id: str
    name: str | None
    timezone: str
    today: date
    forecast: Message | None  # As in latest.json, without the profile.
    leads: list[LeadKey]
    due_at: float | None  # Of the oldest slot that is still to be issued; None without slots.
    overdue_s: float
    misses: int
    miss_age_s: float | None
    undelivered: list[Undelivered]
    findings: list[StoredFinding]
    feeds: list[FeedState]  # First the one that gives the classes.
    scores: list[ClassScore]  # In the order of `leads`; none for a lead without scored days.
    classes_by_date: dict[str, list[int | None]]  # Of two and of three, by the days' newest forecasts.
    polar_night: bool
    last_good_date: str | None
    last_index: float | None
    unclassified_days: int  # Days in a row that should have had a class by now.
    clock_error_min: float | None
    sensor_gain: float | None
    model_age_s: float | None
    training_days: int

    def score(self, classes: int, window_days: int, lead: LeadKey | None = None) -> ClassScore:
        """By default of the first lead."""
        wanted = ClassScore(*(lead or next(iter(self.leads), NO_LEAD)), classes, window_days)
        return next((score for score in self.scores if score[:4] == wanted[:4]), wanted)

    def feed(self, kind: str) -> FeedState | None:
        return next((feed for feed in self.feeds if feed.kind == kind), None)


class WebhookState(NamedTuple):
    id: str
    pending: int
    waiting_s: float  # Of the oldest pending delivery.
    gone: bool
    error: str | None
    delivered: int
    failures: int
    dropped: int


class JobState(NamedTuple):
    name: str
    success_at: float | None
    failures: int


@dataclass(frozen=True)
class Overview:
    at: float
    stations: list[StationState]
    webhooks: list[WebhookState]
    jobs: list[JobState]
    backup_age_s: float | None  # None when backups are off.

    def pooled_score(self, classes: int, window_days: int) -> ClassScore:
        """All stations' days together, each by its first lead. Guidance is left out, as not all have it."""
        scores = [station.score(classes, window_days) for station in self.stations]
        counts = [name for name in ClassScore._field_defaults if name != "guidance"]
        totals = {name: sum(getattr(score, name) for score in scores) for name in counts}
        return ClassScore(*NO_LEAD, classes, window_days, **totals)
