"""The intervals of the requested days, and the features of each sunlit one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clearcast.features.arrays import feature_table
from clearcast.guidance.newest import first_rows
from clearcast.guidance.spreading import LOW_SUN_W_M2
from clearcast.models import site
from clearcast.models.distribution import IndexDistribution
from clearcast.series.lookup import find_rows
from clearcast.tables import Floats, Ints, ratio, sum_by
from clearcast.times import MINUTE_S, QUARTER_S, QUARTERS_PER_HOUR
from clearcast.times.columns import as_moments, unix_seconds

DAY_PERCENTILES = (10, 50, 90)
HOURS_AROUND = (-3, -2, -1, 1, 2, 3)  # Clouds come earlier or later than a weather model says.
LOW_SUN_SCALE_W_M2 = 100  # Under about this much clear sky, the index behaves unlike at noon.
TWILIGHT_W_M2 = 10  # The network gives GHI over the clear sky plus this, which stays finite at sunrise.
WHOLE_SHARE = 0.9  # Of an interval, for its measured mean to count.
GUIDANCE_COLUMNS = (
    "lead_days",
    "log_step_h",
    "guidance_mean_step",
    "guidance_min",
    "guidance_max",
)  # Taken over from the day's features.


def sunset_hour_angle(latitude_rad: Floats, declination_rad: Floats) -> Floats:
    """In radians: 0 in polar night, and π in polar day."""
    return np.asarray(np.arccos((-np.tan(latitude_rad) * np.tan(declination_rad)).clip(-1, 1)))


def split_into_intervals(sky: pd.DataFrame, minutes: Ints) -> pd.DataFrame:
    """Each `day` of `sky` in intervals of its `minutes`.

    The columns are those of `IntervalForecast.intervals`; `first_quarter`, a row of `sky`, and `quarters`;
    and the sun's `declination_rad` and `phase` (see `models.site`) at the centre of the interval's light.
    """
    day, ghi_clear = sky["day"].to_numpy(), sky["ghi_clear_w_m2"].to_numpy()
    since_midnight = np.arange(len(day)) - first_rows(day)[day]
    first = np.flatnonzero(since_midnight % (minutes * MINUTE_S // QUARTER_S)[day] == 0)
    quarters = np.diff(first, append=len(day))
    clear, start = np.add.reduceat(ghi_clear, first), unix_seconds(sky["start"])[first]
    hour_angle = ratio(np.add.reduceat(sky["hour_angle_rad"].to_numpy() * ghi_clear, first), clear)
    declination, latitude = (sky[name].to_numpy()[first] for name in ("declination_rad", "latitude_rad"))
    sunset_angle = sunset_hour_angle(latitude, declination)
    columns = {
        "request": day[first],
        "station": sky["station"].array[first],
        "start": as_moments(start),
        "end": as_moments(start + quarters * QUARTER_S),
        "clear": clear / quarters,
        "first_quarter": first,
        "quarters": quarters,
        "declination_rad": declination,
        "phase": np.nan_to_num(ratio(hour_angle, sunset_angle)).clip(-1, 1),
    }
    return pd.DataFrame(columns, copy=False)


def measured_ghi(intervals: pd.DataFrame, sky: pd.DataFrame, readings: pd.DataFrame) -> Floats:
    """Each interval's mean of the sound sub-daily readings, or NaN. `sky` has each day only once."""
    quarter = find_rows(sky, readings, "start")
    rows = np.flatnonzero((quarter >= 0) & ~readings["daily"].to_numpy())
    share = np.nan_to_num(readings["sound_share"].to_numpy()[rows])
    ghi = np.nan_to_num(readings["sound_ghi_w_m2"].to_numpy()[rows]) * share
    quarters = intervals["quarters"].to_numpy()
    interval = np.repeat(np.arange(len(intervals)), quarters)[quarter[rows]]
    measured = sum_by(interval, share, len(intervals))
    return np.where(
        measured >= WHOLE_SHARE * quarters, ratio(sum_by(interval, ghi, len(intervals)), measured), np.nan
    )


def interval_features(
    intervals: pd.DataFrame,
    sky: pd.DataFrame,
    day_index: IndexDistribution,
    guidance_w_m2: Floats,
    days: pd.DataFrame,
    shades: Sequence[site.Shade | None],
) -> pd.DataFrame:
    """The inputs of the pretrained interval model. All are smooth in time, so its quarter-hours are too.

    Parameters
    ----------
    intervals : some sunlit rows of `split_into_intervals`.
    day_index : each requested day's distribution.
    guidance_w_m2 : for the rows of `sky`; NaN on a day without.
    days : each request's `GUIDANCE_COLUMNS`, and `shade`, its position in `shades`.
    """
    request, clear, phase = (intervals[name].to_numpy() for name in ("request", "clear", "phase"))
    day, ghi_clear = sky["day"].to_numpy(), sky["ghi_clear_w_m2"].to_numpy()
    day_edges = np.append(first_rows(day), len(day))
    day_clear = np.add.reduceat(ghi_clear, day_edges[:-1])
    guidance_day = ratio(np.add.reduceat(guidance_w_m2, day_edges[:-1]), day_clear)[request]
    running_ghi, running_clear = (np.append(0, v.cumsum()) for v in (np.nan_to_num(guidance_w_m2), ghi_clear))
    quarters = intervals["quarters"].to_numpy()
    middle = intervals["first_quarter"].to_numpy() + quarters / 2

    def guidance_index(hours_later: int, width: Ints | int) -> Floats:
        """Over that many quarter-hours, drawn to the day's index where the sun is too low for a ratio."""
        edges = middle + hours_later * QUARTERS_PER_HOUR + np.array([[-1], [1]]) * width / 2
        quarter, part = np.divmod(edges.clip(day_edges[request], day_edges[request + 1]), 1)
        quarter, following = quarter.astype(int), np.minimum(quarter + 1, len(day)).astype(int)
        ghi, clear_sky = (
            np.diff(total[quarter] * (1 - part) + total[following] * part, axis=0)[0] / width
            for total in (running_ghi, running_clear)
        )
        return np.asarray((ghi + LOW_SUN_W_M2 * guidance_day) / (clear_sky + LOW_SUN_W_M2))

    unknown = np.full(site.TABLE_SHAPE, np.nan)
    shade, own = days["shade"].to_numpy()[request], guidance_index(0, quarters)
    clear_day = site.read([one.clear_day if one else unknown for one in shades], shade, intervals)
    usual_day = site.read([one.usual_day if one else unknown for one in shades], shade, intervals)
    percentiles = day_index.quantiles(np.array(DAY_PERCENTILES) / 100)[request]
    around = {hours: guidance_index(hours, QUARTERS_PER_HOUR) for hours in HOURS_AROUND}
    near = np.array([around[-2], around[-1], own, around[1], around[2]])
    guided = np.where(np.isnan(guidance_day), np.nan, 1)
    columns = {
        **{f"day_p{percent}": values for percent, values in zip(DAY_PERCENTILES, percentiles.T, strict=True)},
        "day_mean": day_index.mean()[request],
        "has_guidance": ~np.isnan(guidance_day),
        "guidance_day": guidance_day,
        "guidance_interval": own,
        "guidance_above_day": own - guidance_day,
        **{f"guidance_{hours:+d}h": values for hours, values in around.items()},
        "guidance_min_around": near.min(axis=0),
        "guidance_step_around": np.abs(np.diff(near, axis=0)).mean(axis=0),
        **{name: days[name].to_numpy()[request] * guided for name in GUIDANCE_COLUMNS},
        "has_shade": ~np.isnan(clear_day),
        "shade_clear_day": clear_day,
        "shade_usual_day": usual_day,
        "ghi_clear_w_m2": clear,
        "low_sun": np.exp(-clear / LOW_SUN_SCALE_W_M2),
        "share_of_noon": clear / np.maximum.reduceat(ghi_clear, day_edges[:-1])[request],
        "afternoon": np.sin(phase * np.pi / 2),
    }
    return feature_table(columns)
