"""A meter's rows joined into the samples that they came from, and runs of such samples."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.series.lookup import split_days
from clearcast.series.quantities import POWER
from clearcast.solar.clear_sky import clear_sky_at, clear_sky_quarters
from clearcast.tables import Floats, Ints, Mask, concat_stations
from clearcast.times import DAY_S, MINUTE_S, QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

NEVER_S = np.iinfo(np.int64).max  # In place of the moment at which a fault shows, for a sound sample.


class MeterSamples(NamedTuple):
    """An hourly sample fills four rows of a meter, and must not count as four equal values."""

    days: pd.DataFrame  # `station` and `date`.
    of_row: Ints  # Each row's sample. The fields below have a value for each sample.
    first_row: Ints
    day: Ints  # Its row of `days`.
    start_s: Ints
    end_s: Ints
    power_kw: Floats
    daily: Mask

    def mean(self, of_rows: Floats) -> Floats:
        """Each sample's mean of a value that each row has."""
        if len(self.first_row) == len(of_rows):
            return of_rows
        return np.asarray(np.add.reduceat(of_rows, self.first_row) / np.bincount(self.of_row))

    def first_of_day(self) -> Ints:
        return first_of_run(np.diff(self.day, prepend=-1) == 0)

    def peaks_kw(self) -> Floats:
        """The highest sample of each of `days`; NaN if it has no value."""
        return np.asarray(np.fmax.reduceat(self.power_kw, np.flatnonzero(np.diff(self.day, prepend=-1))))

    def follows(self) -> Mask:
        """Whether each sample begins where the one before it ended, on the same day."""
        return np.append(False, (self.start_s[1:] <= self.end_s[:-1]) & (np.diff(self.day) == 0))


def meter_samples(meter: pd.DataFrame) -> MeterSamples:
    days, day = split_days(meter)
    start_s, end_s = unix_seconds(meter["start"]), unix_seconds(meter["sample_end"])
    begins = np.append(True, (np.diff(end_s) != 0) | (np.diff(day) != 0))
    first = np.flatnonzero(begins)
    power_kw, daily = meter[POWER].to_numpy(float), meter["daily"].to_numpy()
    samples = MeterSamples(
        days, begins.cumsum() - 1, first, day[first], start_s[first], end_s[first], power_kw, daily[first]
    )
    return samples._replace(power_kw=samples.mean(power_kw))


def first_of_run(continues: Mask) -> Ints:
    """For each item, the first of its run. An item that `continues` is in the run of the one before it."""
    return np.maximum.accumulate(np.where(continues, 0, np.arange(len(continues))))


def sum_so_far(values: Floats | Mask, first: Ints) -> Floats:
    """The sum from the first of each item's run up to and with the item."""
    totals = np.cumsum(values, dtype=float)
    return np.asarray(totals - (totals - values)[first])


def shown_at(telling: Mask, first: Ints, end_s: Ints) -> Ints:
    """When each sample is known to be at fault, if one `telling` sample condemns its whole run."""
    earliest = np.full(len(first), NEVER_S)
    np.minimum.at(earliest, first[telling], end_s[telling])
    return np.asarray(np.maximum(earliest[first], end_s))


class MeterSky(NamedTuple):
    """The sky over a meter's rows: one quarter-hour for each, or all of the day for a daily total."""

    quarters: pd.DataFrame  # As from `clear_sky_quarters`, in true time.
    row: Ints  # Each quarter-hour's row of the meter, rising.
    first_quarter: Ints  # Each row's first.
    daily: Mask

    def mean(self, of_quarters: Floats) -> Floats:
        """Each row's mean, along the first axis. As in the meter, a day's is over 24 hours."""
        if not self.daily.any():
            return of_quarters
        quarters = np.where(self.daily, DAY_S // QUARTER_S, 1)
        return np.asarray((np.add.reduceat(of_quarters, self.first_quarter).T / quarters).T)


def meter_sky(sites: Mapping[str, Site], meter: pd.DataFrame, clock_offset_min: Ints | int = 0) -> MeterSky:
    daily = meter["daily"].to_numpy()
    start_s = unix_seconds(meter["start"]) - clock_offset_min * MINUTE_S
    short = meter[["station", "date"]].assign(start=as_moments(start_s)).reset_index(drop=True)
    short = short[~daily] if daily.any() else short
    sun = clear_sky_at(sites, short, as_moments(start_s[~daily] + QUARTER_S // 2))
    quarters, row = pd.concat([short, sun], axis=1), np.flatnonzero(~daily)
    if daily.any():
        whole = clear_sky_quarters(sites, meter[daily])
        row = np.append(row, np.flatnonzero(daily)[whole["day"].to_numpy()])
        order = np.argsort(row, kind="stable")
        quarters = concat_stations([quarters, whole[quarters.columns]]).take(order).reset_index(drop=True)
        row = row[order]
    return MeterSky(quarters, row, np.flatnonzero(np.diff(row, prepend=-1)), daily)
