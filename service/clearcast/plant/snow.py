"""Days on which a plant lies under snow."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clearcast.plant.faults import Expected
from clearcast.plant.model import PlantModel
from clearcast.plant.physics import clear_day_kw, usual_air_c
from clearcast.plant.samples import NEVER_S, MeterSamples, shown_at, sum_so_far
from clearcast.plant.weather import day_weather, expected_kw
from clearcast.series.lookup import row_keys
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.tables import Floats, Ints, Mask, per_row, ratio, sum_by
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import as_moments, unix_seconds

SNOW_SEASON_C = 10  # The usual daytime temperature below which it may snow.
WINTER_C = 7  # And below which a plant that gives nothing all day is more likely buried than broken.
SNOWING_C, MELTING_C = 1, 5  # Below the first, rain is snow; above the second, a day clears the modules.
LYING_CM, FALLEN_CM, FALLEN_MM = 1, 0.5, 1  # About what hides the cells.

# The day's yield so far, as a share of the clear day's.
DEAD = 0.01  # Darker than any overcast.
BURIED = 0.02  # Darker than nearly any, so that in winter no weather is needed to tell.
COVERED = 0.12  # What a day after a buried one must exceed to be believed.
SUSPECT = 0.3  # With more, snow is not looked for.
SHORT_OF_WEATHER = 0.35  # And as a share of what the guidance allows.
SNOW_DAYS = 7  # How long snow is suspected after the plant was buried.


class Snow(NamedTuple):
    covered_at_s: Ints  # For each sample, as in `faults`.
    dead_at_s: Ints  # The same for next to no yield in any season, until the plant is back.
    wintry: Mask  # For each day: whether snow would explain a standstill.


def find_snow(
    plants: Mapping[str, PlantModel],
    records: Records,
    samples: MeterSamples,
    expected: Expected,
    usable: Mask,
) -> Snow:
    """Snow shows as a yield far below the weather's while there is snow about, or next to none in winter.

    `usable` are the samples that have a value and no limit.
    """
    days, day = samples.days, samples.day
    hours = (samples.end_s - samples.start_s) / HOUR_S * usable
    first = samples.first_of_day()
    given_kwh = sum_so_far(np.nan_to_num(samples.power_kw).clip(min=0) * hours, first)
    clear_kwh = sum_so_far(expected.clear_kw * hours, first)
    judged = usable & (samples.daily | (expected.hour_angle_rad > 0)) & (clear_kwh > 0)
    share = np.where(judged, ratio(given_kwh, clear_kwh), np.nan)
    last_share = np.full(len(days), np.nan)
    last_share[day[judged]] = share[judged]

    midday = clear_sky_at(records.stations, days, as_moments(unix_seconds(days["date"]) + DAY_S // 2))
    usual_c = usual_air_c(midday, per_row(days, plants, lambda plant: plant.altitude_m))
    suspect = np.flatnonzero((usual_c < SNOW_SEASON_C) & (sum_by(day, share < SUSPECT, len(days)) > 0))
    weather = _snow_weather(plants, records, days.iloc[suspect]).set_axis(suspect).reindex(range(len(days)))
    snowy, warm = ((weather[name] == 1).to_numpy() for name in ("snowy", "warm"))
    wintry = snowy | ((usual_c < WINTER_C) & ~warm)

    after_burial = _after_burial(days, wintry & (last_share < BURIED), last_share)
    least = np.select([after_burial & ~warm, wintry], [COVERED, BURIED], 0.0)
    by_weather = np.minimum(SHORT_OF_WEATHER * weather["allowed"].to_numpy(), SUSPECT)
    least = np.fmax(least, by_weather * snowy)
    lit = expected.ghi_clear_w_m2 > 0
    covered_at_s, dead_at_s = (
        np.where(lit, shown_at(share < bound, first, samples.end_s), NEVER_S) for bound in (least[day], DEAD)
    )
    return Snow(covered_at_s, np.where(share >= DEAD, NEVER_S, dead_at_s), wintry)


def _snow_weather(plants: Mapping[str, PlantModel], records: Records, days: pd.DataFrame) -> pd.DataFrame:
    """For each day: `snowy` and `warm` (1 or 0), and the share of the clear day that is `allowed`."""
    if days.empty or records.guidance.empty:
        return pd.DataFrame(np.nan, range(len(days)), ["snowy", "warm", "allowed"])
    weather = day_weather(replace(records, days=pd.DataFrame()), days)
    day = weather["day"].to_numpy()

    def total(values: NDArray[Any]) -> Floats:
        return sum_by(day, np.nan_to_num(values), len(days))

    temp_c = weather["temp_c"].to_numpy()
    snowy = total(weather["snow_depth_cm"].to_numpy() >= LYING_CM) > 0
    snowy |= total(weather["snowfall_cm"].to_numpy()) >= FALLEN_CM
    snowy |= total(weather["precip_mm"].to_numpy() * (temp_c < SNOWING_C)) >= FALLEN_MM
    warm = ratio(total(temp_c), total(~np.isnan(temp_c))) > MELTING_C
    allowed = ratio(total(expected_kw(plants, weather)), total(clear_day_kw(plants, weather)))
    return pd.DataFrame({"snowy": snowy, "warm": warm, "allowed": allowed}, dtype=float)


def _after_burial(days: pd.DataFrame, buried: Mask, share: Floats) -> Mask:
    """Whether a buried day lies shortly before each day, with no day between that showed the plant free."""
    (key_s,) = row_keys("date", days)
    row = np.arange(len(days))
    last_buried, last_free = (
        np.append(-1, np.maximum.accumulate(np.where(mask, row, -1))[:-1])
        for mask in (buried, share >= COVERED)
    )
    return np.asarray((last_buried > last_free) & (np.abs(key_s - key_s[last_buried]) <= SNOW_DAYS * DAY_S))
