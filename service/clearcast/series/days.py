"""From readings to each station day's clear-sky index and flag.

A table of days has a row for each day with a reading:

| Column | Meaning |
|---|---|
| `station`, `date` | Which day |
| `flag` | `good`, or why the day has no index; see docs/quality.md |
| `clearsky_index` | GHI over clear-sky GHI, both summed over the sound readings. NaN on a flagged day |
| `ghi_wh_m2`, `ghi_clear_wh_m2` | Measured by day, with gaps unfilled; and the whole day's clear sky |
| `coverage` | The share of the clear-sky energy that has sound readings |
| `index_so_far` | The index over that share, also of a day that is unfinished or has a gap |
| `evening_index` | The index over the last eighth of that share |
| `noon_shift_min` | How much later than solar noon the readings of a sunny day are centred |
| `daylight_h`, `daylight_shift_min` | How long the sensor saw daylight, and how late its middle was |
| any of `quantities.WEATHER` | The day's mean, extreme or sum |
"""

from collections.abc import Iterator, Mapping
from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.quality.clock import noon_shift_min
from clearcast.quality.daylight import measured_daylight
from clearcast.quality.limits import COVERED_INDEX, FAULTS, impossible_total
from clearcast.quality.night import Night, find_night
from clearcast.quality.stuck import stuck_quarters, stuck_totals
from clearcast.series.lookup import rows_of_days, split_days
from clearcast.series.quantities import GHI, WEATHER
from clearcast.solar.clear_sky import clear_sky_energy, clear_sky_quarters, daily_totals
from clearcast.tables import Floats, Ints, Mask, concat_stations, ratio, station_codes, sum_by
from clearcast.times import DAY_S, HOUR_S, QUARTER_S, QUARTERS_PER_HOUR
from clearcast.times.columns import day_starts, unix_seconds

MIN_COVERAGE = 0.90  # With less, the unmeasured part could move a day across a class.
EVENING_SHARE = 1 / 8  # The last part of a day says most about the next one.
MIN_WEATHER_SHARE = 0.6  # Of a day's quarter-hours, for a mean or a sum of its weather to count.
INDEX_DECIMALS = 4
DAYS_AT_ONCE = 500  # Bounds the memory that years of quarter-hours take.
HOURS_PER_DAY = DAY_S // HOUR_S

TIMING = ("noon_shift_min", "daylight_h", "daylight_shift_min")  # A daily total has none of these.

GOOD = "good"
# A day gets the first flag that fits.
FLAGS = pd.CategoricalDtype(
    ["no_sun", "excluded", "missing", "unfinished", "impossible", "covered"]
    + [fault for fault in FAULTS.categories if fault != "impossible"]
    + ["gap", GOOD]
)


def assess_days(stations: Mapping[str, Station], readings: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """The days of those readings, as they stand at `now`."""
    if readings.empty:
        return pd.DataFrame()
    daily = readings["daily"].to_numpy()
    if daily.all():
        return _from_totals(stations, readings)
    quarters = readings[~daily] if daily.any() else readings
    days, day = split_days(quarters)
    parts = []
    for first in range(0, len(days), DAYS_AT_ONCE):
        some = days.iloc[first : first + DAYS_AT_ONCE].reset_index(drop=True)
        rows = slice(*np.searchsorted(day, [first, first + DAYS_AT_ONCE]))
        now_s = np.full(len(some), now.timestamp())
        parts.append(_from_quarters(stations, some, quarters.iloc[rows], day[rows] - first, now_s))
    if not daily.any():
        return concat_stations(parts)
    both = concat_stations([*parts, _from_totals(stations, readings[daily])])
    return both.sort_values(["station", "date"], ignore_index=True)


def days_so_far(stations: Mapping[str, Station], readings: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    """Each row of `days` (`station`, `date`, `known_until`), from the samples that had ended by then.

    A day that had seen no light by then, or has only a total, is `missing`.
    """
    missing = pd.DataFrame(
        {
            "station": days["station"].array,
            "date": days["date"].to_numpy(),
            "flag": pd.Categorical.from_codes(
                np.full(len(days), FLAGS.categories.get_loc("missing")), dtype=FLAGS
            ),
            "coverage": np.float32(0),
        }
        | dict.fromkeys(("clearsky_index", "index_so_far"), np.nan)
        | dict.fromkeys(("ghi_wh_m2", "ghi_clear_wh_m2", "evening_index", *TIMING), np.float32("nan"))
    )
    if readings.empty:
        return missing
    rows, day = rows_of_days(readings, days)
    known_until = unix_seconds(days["known_until"])
    ended = unix_seconds(readings["sample_end"])[rows] <= known_until[day]
    known = ended & ~readings["daily"].to_numpy()[rows]
    begun = sum_by(day, known & (readings[GHI].to_numpy()[rows] > 0), len(days)) > 0
    if not begun.any():
        return missing
    known &= begun[day]
    assessed = _from_quarters(
        stations,
        missing.loc[begun, ["station", "date"]].reset_index(drop=True),
        _as_flagged_by(readings.take(rows[known]), known_until[day[known]]),
        (begun.cumsum() - 1)[day[known]],
        known_until[begun],
    )
    return pd.concat([assessed.set_axis(np.flatnonzero(begun)), missing[~begun]]).sort_index()


def _as_flagged_by(readings: pd.DataFrame, known_until_s: Ints) -> pd.DataFrame:
    """A meter's fault may show only hours after it began. Until its `flagged_at`, a row counts as sound."""
    if "flagged_at" not in readings:
        return readings
    unnoticed = readings["fault"].notna().to_numpy() & (unix_seconds(readings["flagged_at"]) > known_until_s)
    return readings.assign(
        fault=readings["fault"].mask(unnoticed),
        sound_ghi_w_m2=readings["sound_ghi_w_m2"].mask(unnoticed, readings[GHI]),
        sound_share=readings["sound_share"].mask(unnoticed, readings["measured_share"]),
    )


def _from_totals(stations: Mapping[str, Station], totals: pd.DataFrame) -> pd.DataFrame:
    days = totals[["station", "date"]].reset_index(drop=True)
    clear = clear_sky_energy(stations, days)
    ghi_wh_m2 = totals[GHI].to_numpy(float) * HOURS_PER_DAY
    sound_wh_m2 = totals["sound_ghi_w_m2"].to_numpy(float) * HOURS_PER_DAY
    unfinished = totals["unfinished"].to_numpy()
    causes = {str(name): (totals["fault"] == name).to_numpy() for name in totals["fault"].dropna().unique()}
    for name, found in (
        ("impossible", impossible_total(ghi_wh_m2, clear["ghi_extra_wh_m2"].to_numpy())),
        ("stuck", stuck_totals(totals, clear["ghi_clear_wh_m2"].to_numpy())),
    ):
        causes[name] = causes.get(name, False) | (found & totals["fault"].isna().to_numpy())
    usable = ~(unfinished | np.isnan(sound_wh_m2) | np.any(list(causes.values()), axis=0))
    index = ratio(sound_wh_m2, clear["ghi_clear_wh_m2"].to_numpy())
    causes |= {
        "missing": np.isnan(ghi_wh_m2),
        "unfinished": unfinished,
        "covered": index < COVERED_INDEX,
        "gap": ~usable,
    }
    nothing = np.full(len(days), np.nan)
    numbers = {
        "ghi_wh_m2": ghi_wh_m2,
        "coverage": usable.astype(float),
        **dict.fromkeys(("evening_index", *TIMING), nothing),
        **{name: totals[name].to_numpy() for name in WEATHER if name in totals},
    }
    return _flagged(stations, days, clear, np.where(usable, index, np.nan), causes, numbers)


def _from_quarters(
    stations: Mapping[str, Station],
    days: pd.DataFrame,
    readings: pd.DataFrame,
    day: Ints,
    now_s: Floats | Ints,
) -> pd.DataFrame:
    """`day` is each reading's row of `days`, and `now_s` the moment at which each day is assessed."""
    sky = clear_sky_quarters(stations, days)
    clear = daily_totals(sky)
    quarters = np.bincount(sky["day"].to_numpy())
    since_midnight_s = unix_seconds(readings["start"]) - unix_seconds(day_starts(stations, days))[day]
    sky_row = (quarters.cumsum() - quarters)[day] + since_midnight_s // QUARTER_S
    ghi_clear = sky["ghi_clear_w_m2"].to_numpy()[sky_row]

    def wh_m2(w_m2: Floats) -> Floats:
        return sum_by(day, w_m2, len(days)) / QUARTERS_PER_HOUR

    measured_share, sound_share = (
        readings[name].to_numpy(float) for name in ("measured_share", "sound_share")
    )
    night = find_night(readings, sky, sky_row)
    stuck = stuck_quarters(readings, day, ghi_clear, night.at_night_level)
    by_day = ~(night.dark | (stuck & (ghi_clear == 0)))
    possible_ghi = np.nan_to_num(readings["sound_ghi_w_m2"].to_numpy(float)) * sound_share * by_day
    sound_ghi, expected_ghi = possible_ghi * ~stuck, ghi_clear * sound_share * ~stuck
    coverage = wh_m2(expected_ghi) / clear["ghi_clear_wh_m2"].to_numpy().clip(min=1)
    index = ratio(wh_m2(sound_ghi), wh_m2(expected_ghi))
    measured_ghi = np.nan_to_num(readings[GHI].to_numpy(float)) * measured_share
    index_as_measured = ratio(wh_m2(measured_ghi), wh_m2(ghi_clear * measured_share))

    short, absent = coverage < MIN_COVERAGE, sum_by(day, measured_share, len(days)) == 0
    day_end_s = unix_seconds(day_starts(stations, days, days_later=1))
    faults = readings["fault"].astype(FAULTS).mask(stuck & readings["fault"].isna().to_numpy(), "stuck")
    causes = {
        name: short & costliest
        for name, costliest in _costliest_faults(faults, day, ghi_clear - expected_ghi, len(days))
    }
    causes |= {
        "missing": absent,
        "unfinished": (now_s < unix_seconds(clear["finished_at"])) | (short & (now_s < day_end_s)),
        "gap": short,
    }
    # A meter's own check knows better why a day is dark.
    own_cause = np.any([causes.get(name, short & False) for name in ("outage", "snow", "limited")], axis=0)
    causes["covered"] = (np.fmin(index, index_as_measured) < COVERED_INDEX) & ~own_cause

    evening = _in_evening(expected_ghi, day, len(days))
    numbers = {
        "ghi_wh_m2": np.select([absent, short], [np.nan, wh_m2(possible_ghi)], wh_m2(sound_ghi)),
        "coverage": coverage,
        "evening_index": ratio(wh_m2(sound_ghi * evening), wh_m2(expected_ghi * evening)),
        **_timing(readings[GHI].to_numpy(), stuck, night, sky, sky_row),
        **dict(_daily_weather(readings, day, quarters)),
    }
    return _flagged(stations, days, clear, index, causes, numbers)


def _timing(
    ghi_w_m2: Floats, stuck: Mask, night: Night, sky: pd.DataFrame, sky_row: Ints
) -> dict[str, Floats]:
    """The `TIMING` columns. Light at night and zeros by day stay in, since they show a wrong clock."""
    frozen = stuck & (ghi_w_m2 > 0) & ~night.at_night_level & ~night.dark
    ghi_by_quarter, no_light = np.full(len(sky), np.nan), np.zeros(len(sky), bool)
    ghi_by_quarter[sky_row], no_light[sky_row] = np.where(frozen, np.nan, ghi_w_m2), night.at_night_level
    return {"noon_shift_min": noon_shift_min(sky, ghi_by_quarter)} | measured_daylight(
        sky, ghi_by_quarter, no_light
    )


def _costliest_faults(faults: pd.Series, day: Ints, lost: Floats, days: int) -> Iterator[tuple[str, Mask]]:
    """Each fault, and the days on which it cost more clear-sky energy than any other."""
    rows = np.flatnonzero(faults.notna().to_numpy() & (lost > 0))
    lost_by_day_and_fault = np.zeros((days, len(FAULTS.categories)))
    np.add.at(lost_by_day_and_fault, (day[rows], faults.cat.codes.to_numpy()[rows]), lost[rows])
    costliest = np.where(lost_by_day_and_fault.any(axis=1), lost_by_day_and_fault.argmax(axis=1), -1)
    for code, name in enumerate(FAULTS.categories):
        yield name, costliest == code


def _in_evening(expected: Floats, day: Ints, days: int) -> Mask:
    total = sum_by(day, expected, days)
    passed = expected.cumsum() - (total.cumsum() - total)[day] - expected / 2
    return np.asarray(passed >= (1 - EVENING_SHARE) * total[day])


def _daily_weather(readings: pd.DataFrame, day: Ints, quarters: Ints) -> Iterator[tuple[str, Floats]]:
    first_row = np.flatnonzero(np.diff(day, prepend=-1))
    for name, quantity in WEATHER.items():
        extreme = quantity.daily in ("min", "max")
        columns = [column for column in (name, *["temp_c"] * extreme) if column in readings]
        if not columns:
            continue
        values = readings[columns[0]].to_numpy(float)
        values = np.where(np.isnan(values), readings[columns[-1]].to_numpy(float), values)
        count = sum_by(day, ~np.isnan(values), len(quarters))
        if extreme:
            summary = (np.fmin if quantity.daily == "min" else np.fmax).reduceat(values, first_row)
        else:
            summary = sum_by(day, np.nan_to_num(values), len(quarters))
            summary = ratio(summary, count) if quantity.daily == "mean" else summary
        yield name, np.where(count >= MIN_WEATHER_SHARE * quarters, summary, np.nan)


def _flagged(
    stations: Mapping[str, Station],
    days: pd.DataFrame,
    clear: pd.DataFrame,
    index: Floats,
    causes: dict[str, Mask],
    numbers: dict[str, Floats],
) -> pd.DataFrame:
    causes = causes | {"no_sun": clear["no_sun"].to_numpy(), "excluded": is_excluded(stations, days)}
    found = [(code, causes[name]) for code, name in enumerate(FLAGS.categories) if name in causes]
    good = list(FLAGS.categories).index(GOOD)
    flag = np.select([mask for _, mask in found], [code for code, _ in found], good)
    index = index.round(INDEX_DECIMALS)
    numbers = {"ghi_clear_wh_m2": clear["ghi_clear_wh_m2"].to_numpy()} | numbers
    columns = {
        "station": days["station"].array,
        "date": days["date"].to_numpy(),
        "flag": pd.Categorical.from_codes(flag, dtype=FLAGS),
        "clearsky_index": np.where(flag == good, index, np.nan),
        "index_so_far": np.where(causes["no_sun"] | causes["excluded"] | causes["covered"], np.nan, index),
        **{name: values.astype(np.float32) for name, values in numbers.items()},
    }
    return pd.DataFrame(columns, copy=False)


def is_excluded(stations: Mapping[str, Station], days: pd.DataFrame) -> Mask:
    """Whether each row's `date` is among its station's `exclude`."""
    ids, codes = station_codes(days)
    dates, excluded = days["date"].to_numpy(), np.zeros(len(days), bool)
    for code, name in enumerate(ids):
        for span in stations[name].exclude:
            excluded |= (
                (codes == code) & (np.datetime64(span.first) <= dates) & (dates <= np.datetime64(span.last))
            )
    return excluded
