"""GHI through the day: the day's distribution, shaped by the guidance and by the site."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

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
from clearcast.times import HOUR_S, MINUTE_S, QUARTER_S
from clearcast.times.columns import unix_seconds

MOST_HISTORY_WEIGHT = 0.5  # Guidance shapes the day only if the blend has found it worth believing.
LARGEST_DAY_SHIFT = 1.5  # In normal scores; the rest of the way to the day's mean is a factor.
MATCHING_ROUNDS = 2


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

    zeros = np.zeros((len(site.DECLINATIONS_RAD), len(site.PHASES)))
    calibrations, own = [model.calibration for model in models], which[lit["request"].to_numpy()]
    shift = site.read([one.shift if one else zeros for one in calibrations], own, lit)
    spread = site.read([one.spread if one else zeros + 1 for one in calibrations], own, lit)
    quantiles = np.zeros((len(intervals), len(LEVELS)))
    quantiles[lit.index] = _with_days_mean(lit, _pretrained(lit, features), shift, spread, day_index.mean())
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
    features = network_inputs(lit, [shade] * len(leads), leads, which, inputs, day_index)
    return shade, site.fit_calibration(lit, _pretrained(lit, features))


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


def _with_days_mean(
    lit: pd.DataFrame, quantiles: Floats, shift: Floats, spread: Floats, mean_index: Floats
) -> Floats:
    """The calibrated quantiles, moved until each day's energy has the mean of the day's distribution.

    All of a day's intervals move by one normal score, found by Newton's method, so the clear sky stays their
    ceiling. A factor then removes the little that is left.
    """
    request, quarters = lit["request"].to_numpy(), lit["quarters"].to_numpy()

    def daily(w_m2: Floats) -> Floats:
        return sum_by(request, w_m2 * quarters, len(mean_index))

    wanted = mean_index * daily(lit["clear"].to_numpy())
    day_shift, moved = np.zeros(len(mean_index)), site.recalibrated(quantiles, shift, spread)
    for _ in range(MATCHING_ROUNDS):
        slope = daily(moved @ (LEVEL_WEIGHTS * site.NORMAL_SCORES) / spread)  # By Stein's lemma.
        day_shift += np.nan_to_num(ratio(wanted - daily(moved @ LEVEL_WEIGHTS), slope))
        day_shift = day_shift.clip(-LARGEST_DAY_SHIFT, LARGEST_DAY_SHIFT)
        moved = site.recalibrated(quantiles, shift + day_shift[request], spread)
    return np.asarray(moved * np.nan_to_num(ratio(wanted, daily(moved @ LEVEL_WEIGHTS)))[request, None])
