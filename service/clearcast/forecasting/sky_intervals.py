"""GHI through the day: the day's distribution, shaped by the guidance and by the site."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clearcast.features.arrays import columns_of
from clearcast.features.build import Features
from clearcast.features.intervals import (
    GUIDANCE_COLUMNS,
    TWILIGHT_W_M2,
    interval_features,
    measured_ghi,
    split_into_intervals,
)
from clearcast.forecasting.sky_model import LeadModel, SkyModel
from clearcast.models import pretrained, site
from clearcast.models.distribution import IndexDistribution
from clearcast.models.intervals import LEVEL_WEIGHTS, LEVELS, IntervalForecast
from clearcast.series.quantities import GHI
from clearcast.tables import Floats, Ints, per_row, ratio, sum_by
from clearcast.times import HOUR_S, MINUTE_S, QUARTER_S, QUARTERS_PER_HOUR
from clearcast.times.columns import day_numbers, unix_seconds

MOST_HISTORY_WEIGHT = 0.5  # Guidance shapes the day only if the blend has found it worth believing.
LARGEST_DAY_SHIFT = 1.5  # In normal scores; the rest of the way to the day's mean is a factor.
MATCHING_ROUNDS = 2
HALF_DAYS = 30  # The two halves of the days take turns this long, since haze and fog come in spells.


def forecast_intervals(
    models: Sequence[SkyModel],
    leads: Sequence[LeadModel],
    which: Ints,
    inputs: Features,
    day_index: IndexDistribution,
) -> IntervalForecast:
    """Quantiles in W/m² at each station's `profile_minutes`, whose means add up to the day's mean."""
    minutes = per_row(inputs.requests, inputs.stations, lambda station: station.profile_minutes)
    intervals = split_into_intervals(inputs.sky, minutes)
    lit = intervals[intervals["clear"].to_numpy() > 0]
    features = network_inputs(lit, [model.shade for model in models], leads, which, inputs, day_index)

    calibrations = [model.calibration or site.NO_CALIBRATION for model in models]
    shift, spread = site.shift_and_spread(
        calibrations, which[lit["request"].to_numpy()], lit, _timing(features)
    )
    mean_wh_m2 = day_index.mean() * inputs.days["ghi_clear_wh_m2"].to_numpy()
    quantiles = np.zeros((len(intervals), len(LEVELS)))
    quantiles[lit.index] = _with_days_mean(lit, _pretrained(lit, features), shift, spread, mean_wh_m2)
    columns = ["request", "station", "start", "end", "clear"]
    return IntervalForecast(intervals[columns], pd.DataFrame(quantiles, columns=LEVELS, copy=False))


def fit_site(
    leads: Sequence[LeadModel],
    which: Ints,
    inputs: Features,
    day_index: IndexDistribution,
    readings: pd.DataFrame,
) -> tuple[site.Shade | None, site.Calibration | None]:
    """From one station's forecasts of good days, each day once, and its sub-daily readings."""
    lit = measured_intervals(inputs, readings)
    if (shade := site.fit_shade(lit)) is None:
        return None, None
    # Each day is forecast with the shade of the other half, or the intervals would seem better than they are.
    half = day_numbers(inputs.requests["date"]) // HALF_DAYS % 2
    shades = [site.fit_shade(lit[half[lit["request"]] != own]) or shade for own in (0, 1)]
    features = network_inputs(
        lit,
        shades * len(leads),
        [lead for lead in leads for _ in shades],
        2 * which + half,
        inputs,
        day_index,
    )
    return shade, site.fit_calibration(lit, _pretrained(lit, features), _timing(features))


def measured_intervals(inputs: Features, readings: pd.DataFrame) -> pd.DataFrame:
    """One station's sunlit intervals with `measured` GHI: hours, unless it has and wants quarter-hours."""
    station = inputs.stations[inputs.requests["station"].iloc[0]]
    fine = (
        unix_seconds(readings["sample_end"]) - unix_seconds(readings["start"]) <= QUARTER_S
    ).mean() > 1 / 2
    minutes = station.profile_minutes if fine else HOUR_S // MINUTE_S
    intervals = split_into_intervals(inputs.sky, np.full(len(inputs.requests), minutes))
    intervals["measured"] = measured = measured_ghi(intervals, inputs.sky, readings)
    return intervals[(intervals["clear"].to_numpy() > 0) & ~np.isnan(measured)]


def network_inputs(
    lit: pd.DataFrame,
    shades: Sequence[site.Shade | None],
    leads: Sequence[LeadModel],
    which: Ints,
    inputs: Features,
    day_index: IndexDistribution,
) -> pd.DataFrame:
    believed = [lead.guided_weights["history"] < MOST_HISTORY_WEIGHT for lead in leads]
    scale = np.where(believed, [lead.guidance_scale for lead in leads], np.nan)[which]
    guidance_w_m2 = inputs.guidance[GHI].to_numpy() * scale[inputs.sky["day"].to_numpy()]
    days = inputs.guided.reindex(columns=GUIDANCE_COLUMNS).assign(shade=which)
    return interval_features(lit, inputs.sky, day_index, guidance_w_m2, days, shades)


def _pretrained(lit: pd.DataFrame, features: pd.DataFrame) -> Floats:
    """GHI by (interval, level)."""
    shares = np.sort(pretrained.load("intervals").outputs(features).mean(axis=0).clip(min=0))
    return np.asarray(shares * (lit["clear"].to_numpy() + TWILIGHT_W_M2)[:, None])


def _timing(features: pd.DataFrame) -> Floats:
    """By (interval, feature); see `site.Calibration.timing`."""
    columns = columns_of(features)
    above_hours = columns["guidance_interval"] - (columns["guidance_-1h"] + columns["guidance_+1h"]) / 2
    return np.nan_to_num(np.column_stack([columns["guidance_above_day"], above_hours]))


def _with_days_mean(
    lit: pd.DataFrame, quantiles: Floats, shift: Floats, spread: Floats, mean_wh_m2: Floats
) -> Floats:
    """The calibrated quantiles, moved until each day's energy has the mean of the day's distribution.

    All of a day's intervals move by one normal score, found by Newton's method, so the clear sky stays their
    ceiling. A factor then removes the little that is left.
    """
    request, hours = lit["request"].to_numpy(), lit["quarters"].to_numpy() / QUARTERS_PER_HOUR

    def daily(w_m2: Floats) -> Floats:
        return sum_by(request, w_m2 * hours, len(mean_wh_m2))

    day_shift, moved = np.zeros(len(mean_wh_m2)), site.recalibrated(quantiles, shift, spread)
    for _ in range(MATCHING_ROUNDS):
        slope = daily(moved @ (LEVEL_WEIGHTS * site.NORMAL_SCORES) / spread)  # By Stein's lemma.
        day_shift += np.nan_to_num(ratio(mean_wh_m2 - daily(moved @ LEVEL_WEIGHTS), slope))
        day_shift = day_shift.clip(-LARGEST_DAY_SHIFT, LARGEST_DAY_SHIFT)
        moved = site.recalibrated(quantiles, shift + day_shift[request], spread)
    return np.asarray(moved * np.nan_to_num(ratio(mean_wh_m2, daily(moved @ LEVEL_WEIGHTS)))[request, None])
