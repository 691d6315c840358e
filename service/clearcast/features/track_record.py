"""How each weather model has lately done at a station, at the same lead, and how far it is trusted for it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.features.arrays import Columns
from clearcast.features.history import fading
from clearcast.features.known_days import KnownDays
from clearcast.guidance.as_of import USUAL_MISS, WEIGHT_EXPONENT
from clearcast.guidance.checks import BRIGHT_DAYS
from clearcast.guidance.findings import DULLEST_BEST_INDEX
from clearcast.models.distribution import HIGHEST_FITTED_INDEX, TYPICAL_INDEX
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, ratio, station_codes
from clearcast.times.columns import as_dates, as_moments, day_starts, unix_seconds

COMPARED_DAYS = 28  # Up to the last observed day.
OLDEST_DAYS = 36  # Before the issue day, so that a source that is a week late still has them all.
GUIDANCE_DAYS_NEEDED = OLDEST_DAYS + BRIGHT_DAYS + 1

# Days in a mean miss: how fast it fades with the gap, and how many days it is divided by at least.
MISS_SPANS = {1: (1.5, 1), 7: (7, 5), 14: (14, 10), COMPARED_DAYS: (28, 14)}
USUAL_STD = 0.25  # Of the index from day to day.
USUAL_DAYS = 3  # The beliefs in that, in USUAL_MISS and in no bias count as this many days.
# So many dull forecasts in a row, each with twice the light measured, are a wrong unit and no weather.
DULL_DAYS = 3
DULL_MISS = 0.5  # Fewer do, if they missed this much of the index: one clear day. Real forecasts miss less.
ALIKE_INDEX = 0.1  # Earlier forecasts within about this of today's tell its bias at this level.
FEWEST_DAYS_FOR_BEST = 10  # With so many, the best day is likely to be a clear one.


@dataclass(frozen=True)
class Comparison:
    """The days on which each request's guidance can be held against measurements."""

    # The requests that have guidance come first, and then each earlier day, asked at the same lead.
    asked: pd.DataFrame
    row: Ints  # By (request, days before the last observed one): the row of `asked`, or -1.
    observed: Floats  # The measured index, by the same axes.


def comparison(records: Records, requests: pd.DataFrame, known: KnownDays, guided: Mask) -> Comparison:
    ids, station = station_codes(requests)
    observed = np.minimum(known.recent("clearsky_index", COMPARED_DAYS), HIGHEST_FITTED_INDEX)
    day = known.last_day[:, None] - np.arange(COMPARED_DAYS)
    compared = ~np.isnan(observed) & (day >= known.issue_day[:, None] - OLDEST_DAYS) & guided[:, None]

    # A series is a station's forecasts that are issued equally long before their days begin.
    ahead_s = unix_seconds(day_starts(records.stations, requests)) - unix_seconds(requests["issue_time"])
    series, _ = pd.factorize(ahead_s * len(ids) + station)
    first_day = min(day.min(), known.target_day.min())
    row_of = np.full((series.max() + 1, max(day.max(), known.target_day.max()) - first_day + 1), -1)
    row_of[series, known.target_day - first_day] = np.arange(
        len(requests)
    )  # In training, most days are both.
    cell = series[:, None], day - first_day

    # Each day that is no request itself is asked for on behalf of one request that needs it.
    request, lag = np.nonzero(compared & (row_of[cell] < 0))
    _, once = np.unique(series[request] * row_of.shape[1] + cell[1][request, lag], return_index=True)
    request, earlier_day = request[once], day[request[once], lag[once]]
    row_of[series[request], earlier_day - first_day] = len(requests) + np.arange(len(request))
    request, asked_day = (
        np.append(np.arange(len(requests)), request),
        np.append(known.target_day, earlier_day),
    )
    asked = pd.DataFrame({"station": requests["station"].array[request], "date": as_dates(asked_day)})
    asked["issue_time"] = as_moments(unix_seconds(day_starts(records.stations, asked)) - ahead_s[request])
    return Comparison(asked, np.where(compared, row_of[cell], -1), observed)


@dataclass(frozen=True)
class Trust:
    """By (model, request)."""

    weight: Floats
    scale: Floats  # Brings a model to the level of the others, so that its absence does not move their mean.
    too_dull: Mask

    def combine(self, earlier: Floats) -> Floats:
        """The models' weighted mean by (request, day), of forecasts by (model, request, day)."""
        weight = self.weight[..., None] * ~np.isnan(earlier)
        return ratio((np.fmax(earlier, 0) * self.scale[..., None] * weight).sum(axis=0), weight.sum(axis=0))


def trust(index: Floats, earlier: Floats, observed: Floats) -> Trust:
    """Weights by the inverse square of each model's recent error variance, after its bias.

    Today's distance from the models' median counts as an error too. So of three or more, one that has just
    gone wrong, or has no record yet, loses its say at once.

    Parameters
    ----------
    index : each model's forecast by (model, request), NaN where it has none.
    earlier : its earlier ones, by (model, request, day).
    observed : what came, by (request, day).
    """
    paired = ~np.isnan(earlier)
    forecast, measured = np.where(paired, earlier, 0), np.where(paired, observed, 0)
    dull = (forecast < DULLEST_BEST_INDEX) & (measured > 2 * forecast)
    among_last = paired.cumsum(axis=2) <= DULL_DAYS
    in_a_row = dull & among_last & np.logical_and.accumulate(dull | ~paired, axis=2)
    missed = ((measured - forecast) * in_a_row).sum(axis=2)
    too_dull = ((in_a_row.sum(axis=2) == DULL_DAYS) | (missed > DULL_MISS)) & (index < DULLEST_BEST_INDEX)
    if len(index) < 2:
        return Trust(np.ones(index.shape), np.ones(index.shape), too_dull)

    unbiased, days = USUAL_DAYS * TYPICAL_INDEX, paired.sum(axis=2)
    bias = (measured.sum(axis=2) + unbiased) / (forecast.sum(axis=2) + unbiased)
    ranked, models = np.sort(index * bias, axis=0), (~np.isnan(index)).sum(axis=0)
    request = np.arange(len(models))
    median = (ranked[(models - 1) // 2, request] + ranked[models // 2, request]) / 2
    expected_squares = USUAL_DAYS * (USUAL_MISS**2 + np.nan_to_num(index * bias - median) ** 2)

    def weights(misses: Floats) -> Floats:
        variance = ((misses**2).sum(axis=2) + expected_squares) / (days + USUAL_DAYS)
        return np.asarray(((days > 0) | ~np.isnan(index)) / variance**WEIGHT_EXPONENT)

    as_given = weights(measured - forecast)
    common_bias = ratio((as_given * bias).sum(axis=0), as_given.sum(axis=0))
    return Trust(
        weights(measured - forecast * bias[..., None]), np.nan_to_num(bias / common_bias, nan=1), too_dull
    )


def miss_features(gap_days: Ints, index: Floats, earlier: Floats, observed: Floats) -> Columns:
    """Of the combined guidance's `index`; and its `earlier` forecasts and what came, by (request, day).

    The means of both are given apart, since the guidance's is still to be scaled by a station's fit.
    """
    paired = ~np.isnan(earlier)
    forecast = np.where(paired, earlier.clip(max=HIGHEST_FITTED_INDEX), 0)
    measured, count = np.where(paired, observed, 0), paired.sum(axis=1)
    columns: dict[str, Floats] = {}
    for days, (scale_days, fewest) in MISS_SPANS.items():
        weight = fading(gap_days, scale_days) / paired[:, :days].sum(axis=1).clip(min=fewest)
        columns[f"measured_{days}d"] = measured[:, :days].sum(axis=1) * weight
        columns[f"forecast_{days}d"] = forecast[:, :days].sum(axis=1) * weight

    alike = paired * np.exp(-(((forecast - index[:, None]) / ALIKE_INDEX) ** 2) / 2)
    alike /= alike.sum(axis=1, keepdims=True) + USUAL_DAYS
    columns["measured_alike"], columns["forecast_alike"] = (
        (alike * v).sum(axis=1) for v in (measured, forecast)
    )
    columns["forecast_best_28d"] = np.where(count >= FEWEST_DAYS_FOR_BEST, forecast.max(axis=1), np.nan)
    columns["measured_best_28d"] = np.where(count >= FEWEST_DAYS_FOR_BEST, measured.max(axis=1), np.nan)
    columns["below_best"] = index / columns["forecast_best_28d"]

    forecast, measured = (
        (values - values.sum(axis=1, keepdims=True) / count.clip(min=1)[:, None]) * paired
        for values in (forecast, measured)
    )

    def mean_square(values: Floats, usual: float) -> Floats:
        return np.asarray(((values**2).sum(axis=1) + USUAL_DAYS * usual**2) / (count + USUAL_DAYS))

    miss, forecast_variance = mean_square(measured - forecast, USUAL_MISS), mean_square(forecast, USUAL_STD)
    measured_variance = mean_square(measured, USUAL_STD)
    covariance = (forecast_variance + measured_variance - miss) / 2
    return columns | {
        "compared_days": count,
        "miss_std_28d": np.sqrt(miss),
        "forecast_std_28d": np.sqrt(forecast_variance),
        "correlation_28d": covariance / np.sqrt(forecast_variance * measured_variance),
    }
