"""Reading all of a station's feeds as the daemon's first read would. One that fails leaves the others."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

import pandas as pd

from clearcast.checkup.result import Checkup, counted
from clearcast.config import Config, Station
from clearcast.guidance.intake import to_guidance
from clearcast.loading import labelled
from clearcast.series.days import assess_days
from clearcast.series.intake import take_samples
from clearcast.series.quantities import GHI, POWER
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.sources import (
    Fetched,
    SourceError,
    read_availability,
    read_benchmark,
    read_guidance,
    read_meter,
    read_source,
)


def read_feeds(
    config: Config, station: Station, now: datetime, found: Checkup
) -> tuple[Records, dict[str, pd.DataFrame]]:
    """The station's records, and each benchmark's rows by its key. `found` learns how they were read."""
    stations, now_s = {station.id: station}, now.timestamp()
    readers = {
        "source": partial(read_source, station, {}, now_s),
        "meter": partial(read_meter, station, {}, now_s),
        "guidance": partial(read_guidance, station, {}, now_s, config.slots_of(station)),
        "availability": partial(read_availability, station, {}, now_s),
    }
    samples = {key: _fetch(key, read, found) for key, read in readers.items() if getattr(station, key)}
    benchmarks = {}
    for one in station.benchmarks:
        key = f"benchmarks.{one.id}"
        benchmarks[key] = labelled(
            station, _fetch(key, partial(read_benchmark, station, one, {}, now_s), found)
        )

    readings = _measured(station, "source", samples.get("source"), now, found)
    guidance = samples.get("guidance")
    records = Records(
        stations,
        days=assess_days(stations, readings, now),
        readings=readings,
        meter=_measured(station, "meter", samples.get("meter"), now, found),
        guidance=to_guidance(stations, {station.id: guidance} if guidance else {}),
        limits=labelled(station, samples.get("availability")),
    )
    return records, benchmarks


def _fetch(key: str, read: Callable[[], Fetched], found: Checkup) -> Samples | None:
    try:
        fetched = read()
    except SourceError as error:
        found.errors.append(f"{key}: {error}")
        return None
    found.section(key).facts |= fetched.how
    found.warnings += [f"{key}: {text}" for text in (fetched.lacking, *fetched.warnings) if text]
    if fetched.bad_rows:
        found.warnings.append(f"{key}: {counted(fetched.bad_rows, 'row')} could not be read, and left out")
    return fetched.samples


def _measured(
    station: Station, key: str, samples: Samples | None, now: datetime, found: Checkup
) -> pd.DataFrame:
    """The readings of the `source` or the `meter`; empty if they have no value."""
    if key not in found.sections:
        return pd.DataFrame()
    quantity, name = GHI if key == "source" else POWER, station.id
    intake = take_samples({name: station}, {name: samples} if samples else {}, quantity, now, [name])
    if intake.refused:
        found.errors.append(f"{key}: {intake.refused[name]}")
        return pd.DataFrame()
    if name in intake.premature:
        ends = intake.premature[name]["end"].dt.tz_convert(station.timezone)
        found.warnings.append(
            f"{key}: the sun shines in {counted(len(ends), 'row')} dated in the future, up to "
            f"{ends.max():%Y-%m-%d %H:%M}, which will never be used; check {key}.stamp_timezone, "
            f"{key}.date_order and the logger's clock"
        )
    if samples is None or intake.readings.empty or intake.readings[quantity].isna().all():
        found.warnings.append(f"the {key} has no measurement up to now; forecasts will be degraded")
        return pd.DataFrame()
    minutes = (samples.table["end"] - samples.table["start"]).median() / timedelta(minutes=1)
    found.section(key).facts["interval"] = "a day" if samples.daily else f"{minutes:.4g} min"
    return intake.readings
