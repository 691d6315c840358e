"""From what a sensor's or a meter's source gave to readings that can have been measured by now."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.quality.units import FEWEST_DAYS_FOR_UNIT, wrong_unit
from clearcast.series.quantities import GHI
from clearcast.series.readings import to_readings
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_days
from clearcast.tables import station_codes
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, local_date
from clearcast.times.columns import unix_seconds

CLOCK_SLACK_S = MINUTE_S  # A sample that ends within this from now is taken at once.
# One that ends later waits. Within this it may be an hour's row in the making, or a logger on summer time.
LONGEST_LEAD_S = HOUR_S + 15 * MINUTE_S


@dataclass(frozen=True)
class Intake:
    readings: pd.DataFrame = field(default_factory=pd.DataFrame)
    refused: dict[str, str] = field(default_factory=dict)  # Why a station's whole read cannot be right.
    to_read_again: set[str] = field(default_factory=set)  # Stations whose newest rows are not final yet.
    # Sunlit samples dated after their file was written. They are no measurements, now or later.
    premature: dict[str, pd.DataFrame] = field(default_factory=dict)
    # The end of sunlit samples that are in our future, but not in their file's: our clock may be behind.
    ahead_until: dict[str, datetime] = field(default_factory=dict)


def take_samples(
    stations: Mapping[str, Station],
    samples: Mapping[str, Samples],
    quantity: str,
    now: datetime,
    first_reads: Collection[str] = (),
) -> Intake:
    """A sensor's first read, or a long one, is checked for its unit. In a short one, the flags do that."""
    intake = Intake()
    past = {name: _until_now(name, one, quantity, now, intake) for name, one in samples.items()}
    past = {name: one for name, one in past.items() if len(one.table)}
    if not past:
        return intake
    readings = to_readings(stations, past, quantity)
    ids, codes = station_codes(readings)
    first_row = np.flatnonzero(np.diff(codes, prepend=-1))
    last_row = np.append(first_row[1:], len(readings)) - 1
    _mark_unfinished(stations, readings, last_row.tolist(), past, now, intake)
    if quantity != GHI:
        return replace(intake, readings=readings)

    span_days = np.diff(unix_seconds(readings["date"])[[first_row, last_row]], axis=0)[0] // DAY_S + 1
    for first, last, days in zip(first_row, last_row, span_days, strict=True):
        name = ids[codes[first]]
        checked = name in first_reads or days >= FEWEST_DAYS_FOR_UNIT
        if checked and (
            fault := wrong_unit(stations[name], readings.iloc[first : last + 1], past[name].unit)
        ):
            intake.refused[name] = fault
    if intake.refused:
        readings = readings[~readings["station"].isin(list(intake.refused))].reset_index(drop=True)
    return replace(intake, readings=readings)


def _until_now(station: str, samples: Samples, quantity: str, now: datetime, intake: Intake) -> Samples:
    """A daily total can be read once its day has begun, and any other sample once it has ended."""
    table = samples.table
    known_at = unix_seconds(table["start" if samples.daily else "end"])
    count = np.searchsorted(known_at, int(now.timestamp()) + CLOCK_SLACK_S, "right")
    if count == len(table):
        return samples
    if samples.daily and (table[quantity].to_numpy()[count:] > 0).any():
        # A source that has tomorrow's total is not partway through today's: it is as far ahead as the rest.
        count = np.searchsorted(unix_seconds(table["end"]), int(now.timestamp()) + CLOCK_SLACK_S, "right")
    future, known_at = table.iloc[count:], known_at[count:]
    sunlit = future[quantity].to_numpy() > 0
    written_at = max(now, samples.written_at or now)
    premature = sunlit & (known_at > written_at.timestamp() + LONGEST_LEAD_S)
    waiting = sunlit & ~premature
    if premature.any():
        intake.premature[station] = future.loc[premature, ["start", "end", quantity]]
    if waiting.any():
        intake.to_read_again.add(station)
        if known_at[waiting][-1] > now.timestamp() + LONGEST_LEAD_S:
            intake.ahead_until[station] = future["end"][waiting].iloc[-1]
    return replace(samples, table=table.iloc[:count])


def without_premature(samples: Samples, premature: pd.DataFrame, quantity: str) -> Samples:
    """Samples that were seen before their time stay missing when it has come, unless they have changed."""
    seen = pd.MultiIndex.from_frame(premature[["end", quantity]])
    again = pd.MultiIndex.from_frame(samples.table[["end", quantity]]).isin(seen)
    return replace(samples, table=samples.table[~again])


def _mark_unfinished(
    stations: Mapping[str, Station],
    readings: pd.DataFrame,
    last_rows: list[int],
    samples: Mapping[str, Samples],
    now: datetime,
    intake: Intake,
) -> None:
    """A file that was last written partway through its newest day holds a running total, however old."""
    newest = readings.iloc[last_rows]
    newest = newest[newest["daily"]]
    read_at = []
    for name, day in zip(newest["station"], newest["date"].dt.date, strict=True):
        written_at = samples[name].written_at or now
        on_that_day = local_date(stations[name].timezone, written_at) == day
        read_at.append((min(now, written_at) if on_that_day else now).timestamp())
    doubtful = np.array(read_at) < unix_seconds(newest["sample_end"])
    if doubtful.any():
        newest = newest[doubtful]
        early = np.array(read_at)[doubtful] < unix_seconds(clear_sky_days(stations, newest)["finished_at"])
        readings.loc[newest.index[early], "unfinished"] = True
        intake.to_read_again.update(newest["station"][early])
