"""What needs attention, and what to do about it. Each trouble has the name of its Prometheus alert."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from clearcast.health import limits
from clearcast.health.verdicts import verdict
from clearcast.health.wording import counted, duration
from clearcast.quality.report import Finding
from clearcast.store.overview import UNWRITABLE_FILES
from clearcast.store.states import FeedState, Overview, OwnerState, StationState, Undelivered

_READ_THE_LOG = "`journalctl -u clearcast`"
_VALUES_OF_FEED = {"source": "measurements", "meter": "meter readings", "guidance": "guidance"}
_CHECK_AGAIN = "`clearcast check` shows the effect of a change; then reload or restart the service."
# Findings with an alert of their own, by their reason: the alert, and what to do beyond the finding's text.
_OWN_ALERTS = {
    UNWRITABLE_FILES: (
        "ClearcastFilesUnwritable",
        "Mend `forecasts/{id}` in the state folder, and the files follow. Webhooks are not affected.",
    ),
    "check_stamp_timezone": ("ClearcastClockError", _CHECK_AGAIN),
    "sensor_drift": (
        "ClearcastSensorDrift",
        "List days that cannot be trusted under the station's `exclude`.",
    ),
    "low_yield": ("ClearcastLowYield", "`clearcast history {id}` has each day's energy and flag."),
}
# Nothing can be checked or mended in polar night, and loggers are often switched off.
_NEEDING_SUN = ("check_stamp_timezone", "sensor_drift", "low_yield")
_NAMED_AT_MOST = 5


class Trouble(NamedTuple):
    alert: str
    text: str
    remedy: str  # Commands, paths and keys stand between backticks.


def owner_troubles(owner: OwnerState) -> list[Trouble]:
    """A station's or a portfolio's, the most urgent first."""
    dark = isinstance(owner, StationState) and owner.polar_night
    found = list(_of_issuing(owner))
    found += [
        _of_finding(owner.id, one) for one in owner.findings if not (dark and one.reason in _NEEDING_SUN)
    ]
    if not isinstance(owner, StationState):
        return [*found, *_of_portfolio(owner)]
    return found if dark else [*found, *_of_feeds(owner), *_of_model(owner)]


def file_problems(overview: Overview) -> list[str]:
    """For /healthz: whoever reads the files is left without forecasts, though every job runs."""
    named = [f"{name}: {text}" for name, text in overview.unwritable.items()][:_NAMED_AT_MOST]
    others = len(overview.unwritable) - len(named)
    return [*named, f"the files of {others:,} more cannot be written"] if others else named


def stand_ins(portfolio: OwnerState) -> list[str]:
    """The members for which a portfolio's latest forecast had no forecast of their own."""
    forecast = portfolio.forecast or {}
    return [*forecast.get("filled", ()), *forecast.get("left_out", ())]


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


def _of_issuing(owner: OwnerState) -> Iterator[Trouble]:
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
            f"It is never made up. Look for the cause, usually an outage of the host, in {_READ_THE_LOG}.",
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
            key, _, _ = feed.kind.partition(".")
            remedy = f"Mend that, or the station's `{key}`; `clearcast check` repeats the read."
            yield Trouble("ClearcastFeedFailing", f"The {feed.kind} fails: {feed.error}", remedy)
    silent = False
    for feed in station.feeds:
        if feed.measures and limits.is_stale(feed):
            silent = True
            yield Trouble(
                "ClearcastDataStale",
                _none_for(_VALUES_OF_FEED[feed.kind], feed.age_s),
                f"Check the logger, and whatever fills {_origin(feed)}. "
                f"If values always come this late, set `{feed.kind}.delay_hours`.",
            )
    if station.unclassified_days >= limits.UNCLASSIFIED_DAYS and not silent:
        yield Trouble(
            "ClearcastDaysFlagged",
            f"Readings arrive, but {station.unclassified_days} days in a row have no class",
            f"Look for snow, an outage or a stuck logger; `clearcast history {station.id}` has the flags.",
        )
    guidance = station.feed("guidance")
    if guidance and (limits.is_stale(guidance) or lacks_guidance(station)):
        stale = limits.is_stale(guidance)
        yield Trouble(
            "ClearcastGuidanceMissing",
            _none_for("guidance", guidance.age_s) if stale else "The latest forecast had no guidance",
            f"Run `clearcast check`: before each slot, {_origin(guidance)} must cover the days ahead.",
        )


def _origin(feed: FeedState) -> str:
    return f"`{feed.path}`" if feed.path else f"the station's `{feed.kind}`"


def _of_finding(owner: str, finding: Finding) -> Trouble:
    if finding.reason in _OWN_ALERTS:
        alert, remedy = _OWN_ALERTS[finding.reason]
    else:
        alert = "ClearcastSettingsContradicted" if finding.degrades else "ClearcastDataSuspect"
        remedy = _CHECK_AGAIN
    if finding.degrades:
        remedy = f"Forecasts are degraded until `{finding.key}` agrees with the data. {remedy}"
    return Trouble(alert, finding.text[:1].upper() + finding.text[1:], remedy.replace("{id}", owner))


def _of_portfolio(portfolio: OwnerState) -> Iterator[Trouble]:
    if members := stand_ins(portfolio):
        names = ", ".join(members[:_NAMED_AT_MOST]) + (" and more" if members[_NAMED_AT_MOST:] else "")
        yield Trouble(
            "ClearcastPortfolioIncomplete",
            f"The latest forecast had to do without that of {names}",
            f"Look at those plants, beginning with `clearcast status {members[0]}`.",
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
