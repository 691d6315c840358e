"""The metrics of the latest forecasts, the stations, their feeds, the webhooks and the jobs."""

from collections.abc import Iterator
from datetime import date, datetime

from clearcast.health.limits import age_limit_s
from clearcast.health.troubles import lacks_guidance, stand_ins
from clearcast.store.states import (
    FeedState,
    JobState,
    Message,
    Overview,
    OwnerState,
    PortfolioState,
    StationState,
    WebhookState,
)
from clearcast.times import DAY_S, MINUTE_S, local_moment
from clearcast.web.metrics.families import Column, Family, Labels, families_of


def state_families(overview: Overview) -> Iterator[Family]:
    stations = [({"station": station.id}, station) for station in overview.stations]
    portfolios = [({"station": portfolio.id}, portfolio) for portfolio in overview.portfolios]
    owners: list[tuple[Labels, OwnerState]] = [*stations, *portfolios]
    latest = [(labels, owner.forecast) for labels, owner in owners if owner.forecast]
    feeds = [(labels | {"feed": feed.kind}, feed) for labels, station in stations for feed in station.feeds]
    yield from families_of(latest, _OF_FORECAST)
    yield from _sky_families([(labels, forecast) for labels, forecast in latest if forecast.get("index")])
    yield from families_of(owners, _OF_OWNER)
    yield from families_of(stations, _OF_STATION)
    yield from families_of(portfolios, _OF_PORTFOLIO)
    yield Family(
        "finding",
        "1 for each thing that the jobs have found wrong.",
        (
            (labels | {"reason": reason, "degrades": str(degrades).lower()}, 1)
            for labels, owner in owners
            for reason, degrades in sorted({(one.reason, bool(one.degrades)) for one in owner.findings})
        ),
    )
    yield from families_of(feeds, _OF_FEED)
    yield from families_of([({"webhook": hook.id}, hook) for hook in overview.webhooks], _OF_WEBHOOK)
    # Prometheus keeps the label `job` for itself.
    yield from families_of([({"name": job.name}, job) for job in overview.jobs], _OF_JOB)
    yield Family(
        "backup_age_seconds", "Since the last backup; absent if they are off.", [({}, overview.backup_age_s)]
    )


def _sky_families(sunlit: list[tuple[Labels, Message]]) -> Iterator[Family]:
    class_sets = [
        (labels | {"classes": count}, forecast[key])
        for labels, forecast in sunlit
        for count, key in (("2", "two_class"), ("3", "three_class"))
    ]
    yield Family(
        "forecast_class",
        "The latest forecast's class; 1 is the cloudiest.",
        ((labels, class_set["class"]) for labels, class_set in class_sets),
    )
    yield Family(
        "forecast_probability",
        "The latest forecast's chance of each class.",
        (
            (labels | {"class": str(number)}, probability)
            for labels, class_set in class_sets
            for number, probability in enumerate(class_set["probabilities"], 1)
        ),
    )
    yield Family(
        "forecast_index",
        "The latest forecast's quantiles of the index.",
        (
            (labels | {"level": level}, clearsky_index)
            for labels, forecast in sunlit
            for level, clearsky_index in forecast["index"].items()
        ),
    )


def _utc_midnight(day: str | None) -> float | None:
    return local_moment("UTC", date.fromisoformat(day)).timestamp() if day else None


_OF_FORECAST: list[Column[Message]] = [
    (
        "forecast_date_timestamp_seconds",
        "The date of the latest forecast, as 00:00 UTC.",
        lambda forecast: _utc_midnight(forecast["date"]),
    ),
    (
        "forecast_issued_timestamp_seconds",
        "When the latest forecast was issued.",
        lambda forecast: datetime.fromisoformat(forecast["issued_at"]).timestamp(),
    ),
    (
        "forecast_degraded",
        "1 if the latest forecast is degraded.",
        lambda forecast: forecast["status"] == "degraded",
    ),
]
_OF_OWNER: list[Column[OwnerState]] = [
    ("forecast_overdue_seconds", "Since a slot passed whose forecast is still owed.", lambda s: s.overdue_s),
    ("missed_forecasts_total", "Forecasts that could not be issued in time.", lambda s: s.misses),
    ("miss_age_seconds", "Since a forecast was last counted as missed.", lambda s: s.miss_age_s),
]
_OF_PORTFOLIO: list[Column[PortfolioState]] = [
    ("portfolio_members", "The plants of a portfolio.", lambda portfolio: len(portfolio.members)),
    (
        "portfolio_missing_members",
        "Those whose own forecast the portfolio's latest one lacked.",
        lambda portfolio: len(stand_ins(portfolio)),
    ),
]
_OF_STATION: list[Column[StationState]] = [
    (
        "forecast_unguided",
        "1 if the latest forecast lacked its guidance.",
        lambda s: lacks_guidance(s) if s.feed("guidance") else None,
    ),
    ("observed_index", "The index of the last good day.", lambda s: s.last_index),
    (
        "observed_date_timestamp_seconds",
        "The date of the last good day, as 00:00 UTC.",
        lambda s: _utc_midnight(s.last_good_date),
    ),
    (
        "unclassified_seconds",
        "The whole days in a row that should have had a class.",
        lambda s: s.unclassified_days * DAY_S,
    ),
    ("polar_night", "1 while the sun does not rise.", lambda s: s.polar_night),
    (
        "clock_error_seconds",
        "How much later than solar noon the readings' noon is.",
        lambda s: s.clock_error_min and s.clock_error_min * MINUTE_S,
    ),
    ("sensor_gain_ratio", "The index of clear days now over that before.", lambda s: s.sensor_gain),
    ("yield_ratio", "The meter's recent energy over what the weather allowed.", lambda s: s.yield_ratio),
    ("model_age_seconds", "Since the model was last trained.", lambda s: s.model_age_s),
]
_OF_FEED: list[Column[FeedState]] = [
    (
        "data_age_seconds",
        "The age of the newest value, beyond the delay and polar night.",
        lambda f: None if f.kind == "availability" else f.age_s,
    ),
    (
        "data_age_limit_seconds",
        "The age from which a source or meter counts as silent.",
        lambda f: age_limit_s(f) if f.measures else None,
    ),
    ("feed_consecutive_failures", "Failed reads since the last good one.", lambda f: f.failures_in_a_row),
    ("feed_failures_total", "Reads that failed.", lambda f: f.failures),
    ("feed_bad_rows_total", "Rows that could not be read.", lambda f: f.bad_rows),
    ("feed_refusals_total", "Good days that were kept against unusable values.", lambda f: f.refused_days),
]
_OF_WEBHOOK: list[Column[WebhookState]] = [
    ("pending_deliveries", "Deliveries that are owed.", lambda hook: hook.pending),
    ("pending_delivery_age_seconds", "How long the oldest of them has waited.", lambda hook: hook.waiting_s),
    ("webhook_gone", "1 if the webhook answered 410, and gets nothing more.", lambda hook: hook.gone),
    ("deliveries_total", "Deliveries that were accepted.", lambda hook: hook.delivered),
    ("delivery_failures_total", "Attempts that failed.", lambda hook: hook.failures),
    (
        "dropped_deliveries_total",
        "Deliveries given up because their day was over.",
        lambda hook: hook.dropped,
    ),
]
_OF_JOB: list[Column[JobState]] = [
    ("job_last_success_timestamp_seconds", "When the job last ran to its end.", lambda job: job.success_at),
    ("job_failures_total", "Failures of the job for one station or webhook.", lambda job: job.failures),
]
