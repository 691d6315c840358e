"""What needs attention, and what to do about it. Each trouble has the name of its Prometheus alert."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from clearcast.health import limits
from clearcast.health.verdicts import verdict
from clearcast.health.wording import counted, duration
from clearcast.store.states import FeedState, Overview, StationState, StoredFinding, Undelivered

_READ_THE_LOG = "`journalctl -u clearcast`"
_VALUES_OF_FEED = {"source": "measurements", "meter": "meter readings", "guidance": "guidance"}
_ALERT_OF_FINDING = {
    "check_stamp_timezone": "ClearcastClockError",
    "sensor_drift": "ClearcastSensorDrift",
}


class Trouble(NamedTuple):
    alert: str
    text: str
    remedy: str  # Commands, paths and keys stand between backticks.


def station_troubles(station: StationState) -> list[Trouble]:
    """The most urgent first."""
    found = list(_of_issuing(station))
    if not station.polar_night:  # Loggers are often switched off then, and nothing can be checked or mended.
        found += [*_of_feeds(station), *map(_of_finding, station.findings), *_of_model(station)]
    return found


def service_troubles(overview: Overview) -> list[Trouble]:
    found = []
    for hook in overview.webhooks:
        if hook.gone or hook.waiting_s > limits.UNDELIVERED_S:
            owed = f"has {hook.pending:,} pending, the oldest for {duration(hook.waiting_s)}"
            text = f"Webhook {hook.id} {'has said that it is gone, and gets nothing' if hook.gone else owed}"
            text = "; ".join(filter(None, (text, hook.error)))
            found.append(Trouble("ClearcastDeliveryFailing", text, _resume_webhook(hook.id)))
    if overview.backup_age_s and overview.backup_age_s > limits.BACKUP_AGE_S:
        remedy = "Run `clearcast backup`, which makes one or says why it cannot."
        found.append(Trouble("ClearcastBackupOld", _none_for("backup", overview.backup_age_s), remedy))
    return found


def lacks_guidance(station: StationState) -> bool:
    return bool(station.forecast and {"missing_guidance", "old_guidance"} & set(station.forecast["reasons"]))


def _of_issuing(owner: StationState) -> Iterator[Trouble]:
    if owner.overdue_s > limits.OVERDUE_S:
        yield Trouble(
            "ClearcastForecastOverdue",
            f"A forecast is {duration(owner.overdue_s)} overdue",
            f"See that `clearcast run` is running, and look for the cause in {_READ_THE_LOG}.",
        )
    if owner.miss_age_s is not None and owner.miss_age_s < limits.MISS_TOLD_S:
        yield Trouble(
            "ClearcastSlotMissed",
            "A forecast was missed in the last 24 hours",
            f"It is never made up. Find out in {_READ_THE_LOG} why the service was down.",
        )
    for waiting in owner.undelivered:
        yield from _of_undelivered(owner.id, waiting)


def _of_undelivered(owner: str, undelivered: Undelivered) -> Iterator[Trouble]:
    forecasts, webhook = counted(undelivered.messages, "forecast"), undelivered.webhook
    if undelivered.state == "dropped":
        yield Trouble(
            "ClearcastDeliveryFailing",
            f"{forecasts} for a day that is now over never reached the webhook {webhook}",
            f"If still wanted, run `clearcast webhooks resend {webhook} --station {owner} --from DATE`.",
        )
    elif undelivered.gone or undelivered.waiting_s > limits.UNDELIVERED_S:
        text = f"{forecasts} not yet delivered to the webhook {webhook}"
        yield Trouble("ClearcastDeliveryFailing", text, _resume_webhook(webhook))


def _resume_webhook(webhook: str) -> str:
    return f"Mend the receiver, then run `clearcast webhooks test {webhook}`, which resumes its deliveries."


def _of_feeds(station: StationState) -> Iterator[Trouble]:
    for feed in station.feeds:
        if feed.error:
            remedy = f"Mend that, or the station's `{feed.kind}`; `clearcast check` repeats the read."
            yield Trouble("ClearcastFeedFailing", f"The {feed.kind} fails: {feed.error}", remedy)
    for feed in station.feeds:
        if feed.kind in ("source", "meter") and limits.is_stale(feed):
            yield Trouble(
                "ClearcastDataStale",
                _none_for(_VALUES_OF_FEED[feed.kind], feed.age_s),
                f"Check the logger, and whatever fills {_origin(feed)}. "
                f"If values always come this late, set `{feed.kind}.delay_hours`.",
            )
    if station.unclassified_days >= limits.UNCLASSIFIED_DAYS and not limits.is_stale(station.feeds[0]):
        yield Trouble(
            "ClearcastDaysFlagged",
            f"Readings arrive, but {station.unclassified_days} days in a row have no class",
            f"Look for snow, a cover or a stuck logger; `clearcast history {station.id}` has each day's flag.",
        )
    guidance = station.feed("guidance")
    if guidance and (limits.is_stale(guidance) or lacks_guidance(station)):
        stale = limits.is_stale(guidance)
        yield Trouble(
            "ClearcastGuidanceMissing",
            _none_for("guidance", guidance.age_s) if stale else "The latest forecast had no guidance",
            f"Run `clearcast check`: before each slot, {_origin(guidance)} must cover the days to be forecast.",
        )


def _origin(feed: FeedState) -> str:
    return f"`{feed.path}`" if feed.path else f"the station's `{feed.kind}`"


def _of_finding(finding: StoredFinding) -> Trouble:
    return Trouble(
        _ALERT_OF_FINDING[finding.reason], finding.text, "`clearcast check` shows the effect of a change."
    )


def _of_model(station: StationState) -> Iterator[Trouble]:
    if station.model_age_s and station.model_age_s > limits.MODEL_AGE_S:
        yield Trouble(
            "ClearcastRetrainingOverdue",
            f"The model was last trained {duration(station.model_age_s)} ago",
            f"It stays in use. Look for `retrain` in {_READ_THE_LOG}.",
        )
    for score in station.scores:
        if score.window_days > limits.LUCKY_WINDOW_DAYS and verdict(score) == "worse":
            yield Trouble(
                "ClearcastWorseThanPersistence",
                "Worse than persistence by more than chance "
                f"({score.slot}, {score.classes} classes, {score.window_days} days)",
                "Mend its other troubles first, then compare the models with `clearcast backtest`.",
            )
            break


def _none_for(what: str, age_s: float) -> str:
    return f"No {what} yet" if age_s == inf else f"No {what} for {duration(age_s)}"
