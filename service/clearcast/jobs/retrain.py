"""Refitting each station's models once a week. A failed fit keeps the last ones."""

import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from clearcast.config import Station
from clearcast.forecasting import sky as sky_stage
from clearcast.forecasting.day_ahead import history_needed
from clearcast.forecasting.schedule import Lead, training_leads
from clearcast.forecasting.station_model import RETRAIN_DAYS, StationModel, capacity_kw
from clearcast.forecasting.training import train
from clearcast.jobs.context import Context, digest
from clearcast.jobs.records import load_models, training_records
from clearcast.jobs.workers import Workers
from clearcast.plant import plant_contradictions
from clearcast.quality.report import Finding
from clearcast.series.classes import balanced_classes
from clearcast.series.days import GOOD
from clearcast.series.records import Records
from clearcast.store import days as stored_days
from clearcast.store import feeds, models, series, stations
from clearcast.store.connection import writing
from clearcast.store.feeds import FeedKey
from clearcast.times import from_unix, local_date

log = logging.getLogger(__name__)
STATIONS_AT_ONCE = 32

Task = tuple[Records, Station, list[Lead], datetime, StationModel]


@dataclass(frozen=True)
class Fitted:
    """What a worker, perhaps on another machine, sends back."""

    by_stage: dict[str, str]
    retrain_days: int
    capacity_kw: float | None
    days: pd.DataFrame
    contradictions: list[str]
    hmm_kept: bool


def retrain(context: Context, chosen: Sequence[Station], for_slot: bool = False) -> None:
    """`for_slot` fits just the stations whose forecast would be much the worse for waiting."""
    due = _due(context, chosen, for_slot)
    if not due:
        return
    cluster = None if for_slot else context.config.service.cluster
    with Workers(cluster=cluster) as workers:
        for batch in context.batches(due, STATIONS_AT_ONCE):
            results: list[tuple[Station, Fitted | Exception]] = []
            kept_before = _kept(context, batch)
            # Years of sub-daily readings are large, so records are loaded only as they can be fitted.
            for part in context.batches(batch, STATIONS_AT_ONCE if cluster else 1):
                context.give_way()
                tasks: list[Task] = []
                for station in part:
                    with context.alone(station.id):
                        tasks += _task(context, station)
                results += zip([task[1] for task in tasks], workers.map(_fit, tasks), strict=True)
            context.give_way()
            with writing(context.db):
                for station, result in results:
                    with context.alone(station.id), writing(context.db):
                        _save(context, station, result)
                # A feed's first read, or its correction, may have been stored during the fit.
                models.outdate(context.db, {name for (name, _), _ in _kept(context, batch) - kept_before})


def _kept(context: Context, chosen: Sequence[Station]) -> set[tuple[FeedKey, str | None]]:
    rows = feeds.of_stations(context.db, [station.id for station in chosen])
    return {(key, row["kept_settings"]) for key, row in rows.items()}


def _settings(context: Context, station: Station) -> str:
    leads = [(lead.name, lead.slot.at, lead.timezone) for lead in training_leads(context.config, station)]
    delays = [feed and feed.delay_hours for feed in (station.source, station.meter)]
    return digest(
        *(leads, delays, station.guidance is None, station.thresholds, station.neighbours),
        *(station.plant, station.profile_minutes),
    )


def _due(context: Context, chosen: Sequence[Station], for_slot: bool) -> list[Station]:
    now, rows = from_unix(context.now()), models.trainings(context.db, [station.id for station in chosen])

    def is_due(station: Station, row: sqlite3.Row | None) -> bool:
        if row is None or row["settings"] != _settings(context, station):
            return True
        if for_slot and row["days"] >= sky_stage.SEASON_DAYS and row["retrain_days"] == RETRAIN_DAYS:
            return False
        age = local_date(station.timezone, now) - local_date(station.timezone, from_unix(row["trained_at"]))
        return not 0 <= age.days < row["retrain_days"]

    return [station for station in chosen if is_due(station, rows.get(station.id))]


def _task(context: Context, station: Station) -> list[Task]:
    now, leads = from_unix(context.now()), training_leads(context.config, station)
    records = training_records(context, station, now)
    if not leads or (records.days.empty and records.meter.empty):
        return []
    previous, _ = load_models(context.db, [station.id])
    return [(records, station, leads, now, previous[station.id])]


def _fit(
    records: Records, station: Station, leads: list[Lead], now: datetime, previous: StationModel
) -> Fitted | Exception:
    try:
        training = train(records, station, leads, now, previous)
        model = training.model
        return Fitted(
            model.to_json(),
            model.retrain_days(station),
            capacity_kw(station, model),
            training.days,
            plant_contradictions(station, model.plant, records.meter) if station.meter else [],
            model.sky.hmm_kept,
        )
    except Exception as error:  # The edge of one station's job.
        log.debug("where it failed", exc_info=True)
        return error


def _save(context: Context, station: Station, result: Fitted | Exception) -> None:
    db, name = context.db, station.id
    if isinstance(result, Exception):
        context.trouble(name, f"{type(result).__name__}: {result}; the last model is kept", "retrain")
        return
    if result.hmm_kept:
        context.trouble(name, "the HMM's fit is not finite; the last one is kept", "retrain")
    if station.meter:
        _save_plant(context, station, result)
    if not result.by_stage and not models.trainings(db, [name]):
        return  # There is nothing to learn from yet.
    good = result.days[result.days["flag"] == GOOD] if len(result.days) else result.days
    first, last = map(str, series.date_span(good)) if len(good) else (None, None)
    training = {"station": name, "settings": _settings(context, station), "trained_at": context.now()}
    training |= {
        "retrain_days": result.retrain_days,
        "first_date": first,
        "last_date": last,
        "days": len(good),
    }
    models.save(db, training, result.by_stage)
    series.drop_all(db, series.UPDATE_BASE, [name])  # It may be of another plant, or of another sensor.
    context.done["model"] += 1
    log.debug("%s: retrained on %d days, %s to %s", name, len(good), first, last)
    unbalanced = station.thresholds == "balanced" and not stations.rows(db, [name])[name]["balanced"]
    if unbalanced and len(good) and (classes := balanced_classes(good["clearsky_index"].to_numpy())):
        stored_days.reclassify(db, name, classes, balanced=True)


def _save_plant(context: Context, station: Station, result: Fitted) -> None:
    """A plant that is learnt anew changes the index of its days, and may change their flags."""
    db, name = context.db, station.id
    findings = [Finding("check_meter", "meter", "; ".join(result.contradictions), degrades=True)]
    context.note_findings("plant", {name: findings if result.contradictions else []})
    stations.update(db, {name: {"capacity_kw": result.capacity_kw}})
    if not station.source:
        stored_days.save(db, result.days)
    before = models.trainings(db, [name]).get(name)
    now = from_unix(context.now())
    if before and before["settings"] and before["retrain_days"] == RETRAIN_DAYS:
        since, _ = history_needed({name: station}, now)
    else:  # The older flags were set with a plant that was still a guess.
        since = stored_days.first_metered_date(db, name) or local_date(station.timezone, now)
    stations.note_meter_changed(db, [(name, since)])
