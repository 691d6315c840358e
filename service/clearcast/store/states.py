"""What `store.overview` tells of the installation. Moments are Unix seconds."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from clearcast.quality.report import Finding

Message = dict[str, Any]  # An issued message's JSON, parsed. `clearcast.messages` describes it.


class SlotLead(NamedTuple):
    slot: str
    days_ahead: int

    @property
    def name(self) -> str:
        return f"{self.slot}-d{self.days_ahead}"


NO_LEAD = SlotLead("", 0)


class ClassScore(NamedTuple):
    """A row of `scores`: the scored days of one window, and on how many of them each model was wrong."""

    slot: str
    days_ahead: int
    classes: int
    window_days: int
    days: int = 0
    published: int = 0
    hmm: int = 0
    persistence: int = 0
    climatology: int = 0
    only_published: int = 0
    only_persistence: int = 0
    guidance_days: int = 0  # Guidance is scored on the days on which it made a forecast.
    guidance: int | None = None
    published_on_guidance_days: int | None = None
    brier_days: int = 0
    published_brier: float | None = None
    hmm_brier: float | None = None
    climatology_brier: float | None = None

    def rate(self, model: str) -> float | None:
        """The confusion rate of a model, or of `published_on_guidance_days`."""
        days = self.guidance_days if model in ("guidance", "published_on_guidance_days") else self.days
        wrong: int | None = getattr(self, model)
        return wrong / days if days and wrong is not None else None

    def brier(self, model: str) -> float | None:
        """None for a model that gives no probabilities."""
        return getattr(self, f"{model}_brier", None)


class FeedState(NamedTuple):
    kind: str  # source, meter, guidance, availability or benchmarks.ID.
    path: Path | None  # Where a table is read from. An address may hold a secret, and is never told.
    age_s: float  # Beyond the feed's delay and the end of polar night. Infinite if nothing has come yet.
    unread_s: float  # Since the last attempt to read it.
    interval_s: float | None = None  # The longest that its values usually keep us waiting.
    error: str | None = None
    failures_in_a_row: int = 0
    failures: int = 0
    bad_rows: int = 0
    refused_days: int = 0

    @property
    def measures(self) -> bool:
        return self.kind in ("source", "meter")


class Undelivered(NamedTuple):
    """One station's or portfolio's forecasts that a webhook has not taken."""

    webhook: str
    state: str  # `pending`, or `dropped` within the last day.
    messages: int
    waiting_s: float  # Of the oldest.
    gone: bool


@dataclass(frozen=True, slots=True)
class OwnerState:
    """What stations and portfolios have alike: both get forecasts."""

    id: str
    name: str | None
    timezone: str
    today: date
    forecast: Message | None  # As in latest.json, without the intervals.
    leads: list[SlotLead]
    due_at: float | None  # Of the oldest slot that is still to be issued. It may lie ahead.
    overdue_s: float
    misses: int
    miss_age_s: float | None
    undelivered: list[Undelivered]
    findings: list[Finding]
    capacity_kw: float | None


@dataclass(frozen=True, slots=True)
class PortfolioState(OwnerState):
    members: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StationState(OwnerState):
    feeds: list[FeedState]  # First the one that gives the classes.
    scores: list[ClassScore]  # In the order of `leads`; none for a lead without scored days.
    classes_by_date: dict[str, list[int | None]]  # Of two and of three, by the near days' newest forecasts.
    polar_night: bool
    last_good_date: str | None
    last_index: float | None
    unclassified_days: int  # Days in a row that should have had a class by now.
    clock_error_min: float | None
    sensor_gain: float | None
    yield_ratio: float | None  # The meter's recent energy over what the weather allowed.
    model_age_s: float | None
    training_days: int

    def score(self, classes: int, window_days: int, lead: SlotLead | None = None) -> ClassScore:
        """By default of the first lead."""
        key = (*(lead or next(iter(self.leads), NO_LEAD)), classes, window_days)
        return next((score for score in self.scores if score[: len(key)] == key), None) or ClassScore(*key)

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
    portfolios: list[PortfolioState]
    webhooks: list[WebhookState]
    jobs: list[JobState]
    backup_age_s: float | None  # None when backups are off.
    unwritable: dict[str, str]  # Why files cannot be written, by station or portfolio, of all there are.

    @property
    def owners(self) -> list[OwnerState]:
        return [*self.stations, *self.portfolios]

    @property
    def due_at(self) -> float | None:
        return min((owner.due_at for owner in self.owners if owner.due_at), default=None)

    @property
    def timezone(self) -> str:
        """For times that concern them all."""
        zones = {owner.timezone for owner in self.owners}
        return zones.pop() if len(zones) == 1 else "UTC"

    def pooled_score(self, classes: int, window_days: int) -> ClassScore:
        """All stations' days together, each by its first lead, for the published forecast and persistence."""
        scores = [station.score(classes, window_days) for station in self.stations]
        counts = ("days", "published", "persistence", "only_published", "only_persistence")
        totals: dict[str, Any] = {name: sum(getattr(score, name) for score in scores) for name in counts}
        return ClassScore(*NO_LEAD, classes, window_days)._replace(**totals)
