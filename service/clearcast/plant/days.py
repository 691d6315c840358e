"""A meter's days: what the plant gave, whether that was weather, and what the weather allowed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clearcast.plant.limits import limits_kw
from clearcast.plant.model import PlantModel
from clearcast.plant.screening import screen_meter
from clearcast.plant.weather import day_weather, expected_kw
from clearcast.quality.limits import FAULTS
from clearcast.series.days import FLAGS, GOOD, HOURS_PER_DAY, MIN_COVERAGE
from clearcast.series.lookup import find_rows, split_days
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.solar.clear_sky import NO_SUN_WH_M2
from clearcast.tables import Floats, Ints, per_row, ratio, sum_by
from clearcast.times import MINUTE_S, QUARTERS_PER_HOUR
from clearcast.times.columns import as_moments, unix_seconds


def meter_days(plants: Mapping[str, PlantModel], records: Records) -> pd.DataFrame:
    """A row for each day with a row of a meter.

    - `station`, `date`;
    - `energy_kwh`: as measured, flagged or not, with gaps unfilled. NaN if the day has no value;
    - `meter_flag`: one of `series.days.FLAGS`. A day in progress is a `gap`;
    - `expected_kwh`: what the weather allowed over the measured part of the day, within `records.limits`, by
      the sensor or else the guidance. NaN without either.

    The last two are NaN for a station that is not in `plants`.
    """
    meter = records.meter
    if meter.empty:
        return pd.DataFrame()
    days, day = split_days(meter)
    share = meter["measured_share"].to_numpy(float)
    hours = np.where(meter["daily"], HOURS_PER_DAY, 1 / QUARTERS_PER_HOUR) * share
    energy_kwh = sum_by(day, np.nan_to_num(meter[POWER].to_numpy(float)).clip(min=0) * hours, len(days))
    measured = sum_by(day, share, len(days)) > 0
    flag, expected_kwh = np.full(len(days), -1), np.full(len(days), np.nan)
    modelled = per_row(days, records.stations, lambda station: station.id in plants)
    if modelled.any():
        flag[modelled], expected_kwh[modelled] = _judge(plants, records)
        flag[modelled & ~measured] = FLAGS.categories.get_loc("missing")
    return days.assign(
        energy_kwh=np.where(measured, energy_kwh, np.nan),
        meter_flag=pd.Categorical.from_codes(flag, dtype=FLAGS),
        expected_kwh=np.where(measured, expected_kwh, np.nan),
    )


def _judge(plants: Mapping[str, PlantModel], records: Records) -> tuple[Ints, Floats]:
    """The flag's code and the expected energy of each day of the stations in `plants`."""
    meter = screen_meter(plants, records)
    days, day = split_days(meter)
    weather = day_weather(records, days)
    true_start = as_moments(unix_seconds(meter["start"]) - meter["clock_offset_min"].to_numpy() * MINUTE_S)
    quarter = find_rows(weather, meter[["station"]].assign(start=true_start), "start")
    daily, share = meter["daily"].to_numpy(), meter["measured_share"].to_numpy(float)

    def of_day(of_quarters: Floats) -> Floats:
        return sum_by(weather["day"].to_numpy(), of_quarters, len(days))

    def where_measured(of_quarters: Floats) -> Floats:
        """For each row of the meter."""
        of_rows = np.where(daily, of_day(of_quarters)[day], of_quarters[quarter] * (quarter >= 0))
        return np.asarray(of_rows * share)

    allowed_kw = expected_kw(plants, weather)
    limit_kw = limits_kw(records.limits, weather, allowed_kw)
    allowed_kw = np.where(np.isnan(limit_kw + allowed_kw), allowed_kw, limit_kw)
    expected_kwh = sum_by(day, where_measured(allowed_kw), len(days)) / QUARTERS_PER_HOUR

    ghi_clear = weather["ghi_clear_w_m2"].to_numpy()
    faults = len(FAULTS.categories)
    # By (day, fault), with the sound rows last.
    kind = meter["fault"].cat.codes.to_numpy() % (faults + 1)
    clear = sum_by(day * (faults + 1) + kind, where_measured(ghi_clear), len(days) * (faults + 1))
    clear = clear.reshape(len(days), faults + 1)
    coverage = ratio(clear[:, -1], of_day(ghi_clear))
    costliest = FLAGS.categories.get_indexer(FAULTS.categories)[clear[:, :-1].argmax(axis=1)]
    causes = {
        "no_sun": of_day(ghi_clear) / QUARTERS_PER_HOUR < NO_SUN_WH_M2,
        "unfinished": sum_by(day, meter["unfinished"].to_numpy(), len(days)) > 0,
        GOOD: coverage >= MIN_COVERAGE,
        "gap": ~clear[:, :-1].any(axis=1),
    }
    codes: list[Any] = FLAGS.categories.get_indexer(pd.Index(list(causes))).tolist()
    return np.select(list(causes.values()), codes, costliest), expected_kwh
