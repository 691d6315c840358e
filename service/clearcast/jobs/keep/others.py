"""Keeping guidance, other people's power forecasts, and the plants' limits."""

import json
from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np
import pandas as pd

from clearcast.config import Config
from clearcast.guidance import findings
from clearcast.guidance.intake import merge_guidance, to_guidance
from clearcast.jobs.keep.base import Correction, Kept, Read
from clearcast.jobs.records import load_guidance
from clearcast.loading import labelled
from clearcast.series.lookup import on_days, split_days
from clearcast.store import feeds, limits, models, series, stations
from clearcast.store.connection import Db
from clearcast.tables import concat_stations, per_row, station_codes
from clearcast.times import DAY_S, from_unix, local_date
from clearcast.times.columns import local_dates, unix_seconds

# Guidance is kept this far beyond the furthest day ahead: the slot's own day, the target day, and the two
# days for which a run may stand in for later ones.
SPARE_DAYS = 4


def keep_guidance(db: Db, config: Config, reads: Mapping[str, Read]) -> dict[str, Kept]:
    sites = {name: read.station for name, read in reads.items()}
    kept = {name: Kept() for name in reads}
    new = to_guidance(
        sites, {name: read.fetched.samples for name, read in reads.items() if read.fetched.samples}
    )
    furthest = per_row(
        new, sites, lambda s: max((max(slot.days_ahead) for slot in config.slots_of(s)), default=0)
    )
    new = new[
        unix_seconds(new["start"]) < unix_seconds(new["available_at"]) + (furthest + SPARE_DAYS) * DAY_S
    ]
    if new.empty:
        return kept
    for name in station_codes(new)[0]:
        _make_way(db, reads[name], new)
    stored = series.load(db, series.GUIDANCE, list(reads), *series.date_span(new))
    stored = stored[on_days(stored, new)]
    series.save(db, series.GUIDANCE, merge_guidance(stored, new))

    days, _ = split_days(new)
    if len(stored):  # A day that only other weather models covered is a new one too.
        stored = stored[stored["model"].isin(new["model"].unique())]
    for name, count in Counter(days.loc[~on_days(days, stored), "station"]).items():
        kept[name].changed_days = count
    now = max(read.at for read in reads.values())
    _note_newest(new, reads, kept)
    for name, model in new[["station", "model"]].drop_duplicates().itertuples(index=False):
        feed, read = kept[name].feed, reads[name]
        known = feed.get("weather_models") or (
            None if read.correction() != Correction.NONE else read.feed["weather_models"]
        )
        feed["weather_models"] = json.dumps(sorted({model, *json.loads(known or "[]")}))
    for name in station_codes(new)[0]:
        feeds.update(db, (name, "guidance"), kept[name].feed)
    recent = load_guidance(db, sites, from_unix(now).date() - timedelta(days=findings.DAYS_NEEDED))
    for name, found in findings.guidance_findings(sites, recent, from_unix(now)).items():
        kept[name].findings += found
    return kept


def _make_way(db: Db, read: Read, new: pd.DataFrame) -> None:
    """What was misread goes. So does what another file said of days that are read anew, or lie ahead."""
    name, correction = read.station.id, read.correction()
    if correction is Correction.NONE:
        return
    stored = series.load(db, series.GUIDANCE, [name])
    if len(stored) and read.digests()["meaning"] == read.feed["meaning"]:
        ahead = stored["date"] >= pd.Timestamp(local_date(read.station.timezone, from_unix(read.at)))
        from_table = getattr(read.settings, "kind", None) == "table"
        stored = stored[(ahead | on_days(stored, new)) & from_table]
    series.drop(db, series.GUIDANCE, stored)
    models.outdate(db, [name])


def _note_newest(table: pd.DataFrame, reads: Mapping[str, Read], kept: Mapping[str, Kept]) -> None:
    """A static file may hold runs that are not out yet. The feed is fresh until the last of them is old."""
    ids, station = station_codes(table)
    newest_at = np.zeros(len(ids))
    np.maximum.at(newest_at, station, unix_seconds(table["available_at"]))
    for name, moment in zip(ids, newest_at.tolist(), strict=True):
        before = 0 if reads[name].first else reads[name].feed["newest_at"] or 0
        kept[name].feed["newest_at"] = max(moment, before)


def keep_benchmarks(db: Db, benchmark: str, reads: Mapping[str, Read]) -> dict[str, Kept]:
    """Every issue is kept, since each slot is compared with the one that was out at its time."""
    kept, own = {name: Kept() for name in reads}, series.benchmark(benchmark)
    series.drop_all(
        db, own, [name for name, read in reads.items() if read.correction() is Correction.MEANING]
    )
    parts = [labelled(read.station, read.fetched.samples) for read in reads.values()]
    new = concat_stations(
        part[["station", "start", "end", "available_at", "power_kw"]].assign(
            date=local_dates(read.station.timezone, part["start"])
        )
        for read, part in zip(reads.values(), parts, strict=True)
    )
    if new.empty:
        return kept
    stored = series.load(db, own, list(reads), *series.date_span(new))
    both = concat_stations([stored[on_days(stored, new)], new])
    series.save(db, own, both.drop_duplicates(["station", "start", "end", "available_at"], keep="last"))
    _note_newest(new, reads, kept)
    first_dates = new.groupby("station", observed=True)["date"].min().dt.date
    stations.note_meter_changed(db, [(str(name), first) for name, first in first_dates.items()])
    return kept


def keep_limits(db: Db, reads: Mapping[str, Read]) -> dict[str, Kept]:
    """A change to a past limit changes which of the meter's days count."""
    for name, read in reads.items():
        old, new = limits.load(db, [name]), labelled(read.station, read.fetched.samples)
        limits.replace(db, name, new)
        changed = concat_stations([old, new.drop_duplicates()]).drop_duplicates(keep=False)
        if len(changed) and read.station.meter:
            first: date = local_date(read.station.timezone, changed["start"].min())
            stations.note_meter_changed(db, [(name, first)])
    return {name: Kept(feed={"newest_at": read.at}) for name, read in reads.items()}
