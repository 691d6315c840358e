"""Which of a meter's rows are weather, and which are not."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clearcast.plant import clock, faults, partial, snow
from clearcast.plant.limits import limits_kw
from clearcast.plant.model import PlantModel
from clearcast.plant.physics import clear_day_kw
from clearcast.plant.samples import NEVER_S, MeterSamples, MeterSky, meter_samples, meter_sky
from clearcast.quality.limits import FAULTS
from clearcast.quality.stuck import STUCK_DAYS
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, per_row, station_codes
from clearcast.times import MINUTE_S
from clearcast.times.columns import as_moments

# A day's flags depend on no older ones.
SCREENING_DAYS = max(clock.CLOCK_DAYS, snow.SNOW_DAYS, partial.REPEAT_DAYS, STUCK_DAYS)
ASLEEP = 0.01  # Of its capacity. While a clear day would give less, a silent inverter is only asleep.
NAT_S = np.iinfo(np.int64).min  # How pandas writes NaT.


class Screening(NamedTuple):
    """`screen_meter`'s table, and what was worked out on the way."""

    meter: pd.DataFrame
    samples: MeterSamples
    sky: MeterSky
    working: Floats  # For each sample, the share of the plant that is at work.


def screen_meter(plants: Mapping[str, PlantModel], records: Records) -> pd.DataFrame:
    """The meter's rows of the stations in `plants`, with their index and stamps, and with

    - `clear_kw`: the clear day's power at those stamps;
    - `clock_offset_min`: how much later the stamps are than the true time;
    - `fault`: why the row is not weather, or NaN;
    - `flagged_at`: from when that could be known. Screening only the rows that had ended by some moment finds
      the faults that were flagged by then.

    `power_kw` is 0 where the inverter was silent in the dark, and otherwise as measured.
    """
    if len(records.screened):
        return rows_of(plants, records.screened)
    found = screen(plants, records)
    return pd.DataFrame() if found is None else found.meter


def screen(plants: Mapping[str, PlantModel], records: Records) -> Screening | None:
    """None if no station in `plants` has a row."""
    meter = rows_of(plants, records.meter)
    if meter.empty:
        return None
    samples = meter_samples(meter)
    edges = clock.daylight_edges(records.stations, samples)
    clocks = clock.follow_clock(plants, samples.days, edges)
    day_of_row = samples.day[samples.of_row]
    offset_min = clocks["clock_offset_min"].to_numpy()[day_of_row] * ~meter["daily"].to_numpy()
    sky = meter_sky(records.stations, meter, offset_min)
    clear_kw = sky.mean(clear_day_kw(plants, sky.quarters))
    whole_clear_kw = samples.mean(clear_kw)
    working, repaired_s = partial.working_since_training(plants, samples, whole_clear_kw)
    expected = _expected(plants, samples, sky, whole_clear_kw, working)

    limited = np.zeros(len(samples.day), bool)
    if len(records.limits):
        limited = _limited(records.limits, samples, expected, offset_min[samples.first_row])
    found = snow.find_snow(plants, records, samples, expected, ~limited & ~np.isnan(samples.power_kw))
    shifted_s = np.where(clocks["shifted"], edges["asleep_at_s"], NEVER_S)[samples.day]
    standstill_s = faults.standstill(samples, expected)
    partly_out_s = partial.partly_out(plants, records, samples, expected)
    # A plant that never woke on a wintry day is under snow, even if that slides off later.
    unwoken = found.wintry[samples.day] & ~faults.has_woken(samples, expected)
    # A sample gets the first fault that fits.
    shown_s = {
        "limited": np.where(limited, samples.end_s, NEVER_S),
        "stuck": faults.stuck(samples, expected),
        "clock": np.maximum(shifted_s, samples.end_s),
        "impossible": faults.impossible(samples, expected),
        "snow": np.minimum(found.covered_at_s, np.where(unwoken, standstill_s, NEVER_S)),
        "outage": np.min([standstill_s, found.dead_at_s, partly_out_s, repaired_s], axis=0),
        "curtailed": faults.curtailed(samples, expected),
    }
    codes: list[int] = FAULTS.categories.get_indexer(pd.Index(list(shown_s))).tolist()
    fault = np.select([at < NEVER_S for at in shown_s.values()], codes, -1)
    flagged_s = np.where(fault < 0, NAT_S, np.min(list(shown_s.values()), axis=0))

    asleep = np.isnan(samples.power_kw) & (expected.clear_kw < ASLEEP * expected.capacity_kw) & ~samples.daily
    asleep = asleep[samples.of_row] & meter[POWER].isna().to_numpy()
    columns: dict[str, Any] = {
        POWER: meter[POWER].mask(asleep, 0),
        "measured_share": meter["measured_share"].mask(asleep, 1),
        "clear_kw": clear_kw,
        "clock_offset_min": offset_min,
        "fault": pd.Categorical.from_codes(fault[samples.of_row], dtype=FAULTS),
        "flagged_at": as_moments(flagged_s[samples.of_row]),
    }
    return Screening(meter.assign(**columns), samples, sky, working)


def rows_of(plants: Mapping[str, PlantModel], meter: pd.DataFrame) -> pd.DataFrame:
    if meter.empty:
        return meter
    ids, codes = station_codes(meter)
    modelled = np.array([name in plants for name in ids])
    return meter if modelled.all() else meter[modelled[codes]]


def _expected(
    plants: Mapping[str, PlantModel], samples: MeterSamples, sky: MeterSky, clear_kw: Floats, working: Floats
) -> faults.Expected:
    def of_sky(name: str) -> Floats:
        return samples.mean(sky.mean(sky.quarters[name].to_numpy()))

    def of_plant(value: Callable[[PlantModel], float]) -> NDArray[Any]:
        return per_row(samples.days, plants, value)[samples.day]

    return faults.Expected(
        clear_kw=clear_kw * working,
        ghi_clear_w_m2=of_sky("ghi_clear_w_m2"),
        cos_zenith=of_sky("cos_zenith"),
        hour_angle_rad=of_sky("hour_angle_rad"),
        capacity_kw=of_plant(lambda plant: plant.capacity_kw) * working,
        top_kw=of_plant(lambda plant: plant.ac_limit_kw or plant.peak_kw or plant.capacity_kw) * working,
        highest_kw=of_plant(lambda plant: max(plant.peak_kw or 0, plant.capacity_kw)),
        resolution_kw=of_plant(lambda plant: plant.resolution_kw),
        seen_clear=of_plant(lambda plant: plant.seen_clear),
    )


def _limited(
    limits: pd.DataFrame, samples: MeterSamples, expected: faults.Expected, offset_min: Ints
) -> Mask:
    """A limit above all that the plant can give, as in a row for full availability, is none."""
    start_s, end_s = (at - offset_min * MINUTE_S for at in (samples.start_s, samples.end_s))
    intervals = {"station": samples.days["station"].array[samples.day], "start": as_moments(start_s)}
    return limits_kw(limits, pd.DataFrame(intervals | {"end": as_moments(end_s)})) < expected.highest_kw
