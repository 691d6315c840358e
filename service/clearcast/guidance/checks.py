"""Whether a weather model's forecast of a day can be true. `quality.limits` judges the single values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.guidance.newest import first_rows
from clearcast.quality.limits import COVERED_INDEX, LOWEST_W_M2, impossible_total, ruled_out
from clearcast.series.quantities import GHI
from clearcast.solar.geometry import ephemeris
from clearcast.tables import Floats, Ints, Mask, per_row, ratio, sum_by
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import day_numbers, unix_seconds

# Why a model's forecast of a day is not used: a fault of its values, or their lack.
FAULTS = ("sun_at_night", "unit", "zeros")
CAUSES = (*FAULTS, "incomplete", "old")

MIN_COVERAGE = 0.9  # Of the day's clear-sky energy, as for measurements.
DARKEST_INDEX = 0.005  # kW/m² or MJ/m², read as W/m², give less. A real forecast of a deluge gives 0.007.
# Stamps that are two hours off put about 5% of a day's energy after sunset; twilight puts a few Wh there.
NIGHT_SHARE, TWILIGHT_WH_M2 = 0.03, 25

# kJ/m² read as W/m² is 3.6 times too much, which a cloudy day hides. So a model is not believed while it has
# lately exceeded the noon sun above the atmosphere several times. Far larger values are sentinels.
BRIGHT_OVER_NOON, SENTINEL_OVER_NOON = 1.1, 5
BRIGHT_VALUES, BRIGHT_DAYS = 3, 3


def sound_values(sites: Mapping[str, Site], values: pd.DataFrame) -> Mask:
    """Which of the values of `newest.lay_out` can be true."""
    ghi, ghi_clear = values[GHI].to_numpy(), values["ghi_clear_w_m2"].to_numpy()
    sound = ghi >= LOWEST_W_M2
    doubtful = np.flatnonzero(sound & ((ghi > ghi_clear) | (ghi < COVERED_INDEX * ghi_clear)))
    if len(doubtful):  # The sun rules out nothing in between, which spares most values its geometry.
        columns = {name: values[name].array[doubtful] for name in ("station", "start", "end", GHI)}
        sound[doubtful] = ruled_out(sites, pd.DataFrame(columns, copy=False)).isna()
    return np.asarray(sound)


def judge_days(model_days: pd.DataFrame, values: pd.DataFrame, old_h: float) -> pd.DataFrame:
    """Each model's forecast of each day, as a whole.

    Parameters
    ----------
    model_days : with the day's `ghi_clear_wh_m2` and `ghi_extra_wh_m2`, `issue_time` and `too_bright`.
    values : those of `newest.lay_out`, with `sound`.

    Returns
    -------
    `index`, which is NaN where `cause` says why; the means of `age_h`, `lead_h` (from `available_at` to the
    valid time) and `step_h` (an interval's length), weighted by the clear sky; and `archived`.
    """
    model_day, sound = values["model_day"].to_numpy(), values["sound"].to_numpy()
    ghi, value_clear = values[GHI].to_numpy().clip(min=0), values["ghi_clear_w_m2"].to_numpy()
    clear, day_clear = values["ghi_clear_wh_m2"].to_numpy(), model_days["ghi_clear_wh_m2"].to_numpy()
    start, end, available = (unix_seconds(values[name]) for name in ("start", "end", "available_at"))

    def total(terms: Floats) -> Floats:
        return sum_by(model_day, terms, len(model_days))

    weight = clear * sound
    sound_clear = total(weight)

    def mean(terms: Floats | Ints | Mask) -> Floats:
        return ratio(total(terms * weight), sound_clear)

    value_index = np.nan_to_num(ratio(ghi, value_clear))
    index = mean(value_index)
    daylight_wh_m2 = total(value_index * clear)
    night_wh_m2 = total(ghi * values["hours"].to_numpy() * (value_clear == 0))
    age_h = mean(unix_seconds(model_days["issue_time"])[model_day] - available) / HOUR_S
    short = sound_clear < MIN_COVERAGE * day_clear
    unsound_light = total(clear * (~sound & (ghi > 0))) > total(clear * (~sound & (ghi == 0)))
    found = {
        "sun_at_night": night_wh_m2 > NIGHT_SHARE * daylight_wh_m2 + TWILIGHT_WH_M2,
        "incomplete": ~(total(clear) >= MIN_COVERAGE * day_clear) | (day_clear == 0),
        "unit": model_days["too_bright"].to_numpy()
        | (short & unsound_light)
        | (~short & (index < DARKEST_INDEX))
        | impossible_total(index * day_clear, model_days["ghi_extra_wh_m2"].to_numpy()),
        "zeros": short,
        "old": age_h > old_h,
    }
    codes = np.select(list(found.values()), [CAUSES.index(name) for name in found], -1)
    columns = {
        "cause": pd.Categorical.from_codes(codes, pd.Index(CAUSES)),
        "index": np.where(codes < 0, index, np.nan),
        "age_h": age_h,
        "lead_h": mean((start + end) / 2 - available) / HOUR_S,
        "step_h": mean(end - start) / HOUR_S,
        "archived": mean(values["archived"].to_numpy(bool)) > 1 / 2,
    }
    return pd.DataFrame(columns, model_days.index, copy=False)


def bright_values(sites: Mapping[str, Site], guidance: pd.DataFrame) -> pd.DataFrame:
    """The rows that exceed what their day's noon sun gives above the atmosphere, but are no sentinels."""
    first = first_rows(guidance["station"].cat.codes.to_numpy(), unix_seconds(guidance["date"]))
    days = pd.DataFrame({name: guidance[name].array[first] for name in ("station", "date")}, copy=False)
    latitudes = {name: sites[name].latitude if name in sites else np.nan for name in days["station"].unique()}
    sun = ephemeris(days["date"])
    noon_cos_zenith = np.cos(np.radians(per_row(days, latitudes, float)) - sun.declination_rad)
    noon_w_m2 = sun.dni_extra_w_m2 * noon_cos_zenith.clip(min=0) + TWILIGHT_WH_M2
    noon_w_m2, ghi = np.repeat(noon_w_m2, np.diff(first, append=len(guidance))), guidance[GHI].to_numpy()
    bright = (ghi > BRIGHT_OVER_NOON * noon_w_m2) & (ghi < SENTINEL_OVER_NOON * noon_w_m2)
    return guidance.iloc[np.flatnonzero(bright)]


def too_bright_lately(bright: pd.DataFrame, model_days: pd.DataFrame) -> Mask:
    """Whether the model has just issued several `bright_values` for that day or the days around it."""
    found = np.zeros(len(model_days), bool)
    if len(bright) < BRIGHT_VALUES:
        return found
    for (station, model), values in bright.groupby(["station", "model"], observed=True):
        rows = np.flatnonzero((model_days["station"] == station) & (model_days["model"] == model))
        asked = model_days.iloc[rows]
        # Both are by (model day, bright value).
        age_s = unix_seconds(asked["known_at"])[:, None] - unix_seconds(values["available_at"])
        days_apart = np.abs(day_numbers(asked["date"])[:, None] - day_numbers(values["date"]))
        lately = (age_s >= 0) & (age_s <= BRIGHT_DAYS * DAY_S) & (days_apart <= BRIGHT_DAYS)
        found[rows] = lately.sum(axis=1) >= BRIGHT_VALUES
    return found
