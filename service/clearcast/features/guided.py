"""Features of the guidance: its shape through the day, its lead, and its recent misses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.features import track_record
from clearcast.features.arrays import Columns, columns_of, feature_table
from clearcast.features.known_days import KnownDays
from clearcast.guidance.as_of import combine_days, combine_quarters
from clearcast.guidance.by_model import model_forecasts
from clearcast.models.distribution import HIGHEST_FITTED_INDEX
from clearcast.series.quantities import GHI
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import Floats, Ints, Mask, ratio, sum_by

EIGHTHS, QUARTERS = 8, 4  # Of a day's clear-sky energy.
HOURS_PER_DAY = 24
HALF_TRAINED_DAYS = 60  # With this many days in a station's fit, its bias and skill are half believed.
_LEVELS = (
    "guidance_index",
    *(f"guidance_part_{n + 1}" for n in range(QUARTERS)),
    "guidance_min",
    "guidance_max",
)
_ROUGHNESS = ("guidance_std", "guidance_mean_step")


@dataclass(frozen=True)
class GuidanceFeatures:
    days: pd.DataFrame  # See `guidance.as_of.Outlook.days`.
    quarters: pd.DataFrame  # `ghi_w_m2` in each quarter-hour of each `day`, which is the request.
    features: Columns
    disagreement: pd.DataFrame  # Each weather model's index against the combined one; a column by its name.


def guidance_features(
    records: Records, requests: pd.DataFrame, known: KnownDays, guided: Mask
) -> GuidanceFeatures:
    """`guided` tells the requests whose station has guidance configured."""
    compared = track_record.comparison(records, requests, known, guided)
    sky = clear_sky_quarters(records.stations, compared.asked)
    forecasts = model_forecasts(records.guidance, compared.asked, sky, records.stations)
    model_days = forecasts.model_days
    asked, (model, names) = model_days["request"].to_numpy(), pd.factorize(model_days["model"], sort=True)

    by_model = np.full((len(names), len(compared.asked) + 1), np.nan)  # The last stands for row -1.
    by_model[model, asked] = model_days["index"].to_numpy()
    index, earlier = by_model[:, : len(requests)], by_model[:, compared.row]
    trust = track_record.trust(index, earlier, compared.observed)

    request = np.minimum(asked, len(requests) - 1)
    wanted = (asked < len(requests)) & guided[request]
    too_dull = wanted & trust.too_dull[model, request]
    model_days = model_days.assign(
        index=model_days["index"].where(wanted & ~too_dull),
        cause=model_days["cause"].mask(too_dull, "unit"),
        weight=trust.weight[model, request],
        scale=trust.scale[model, request],
    )
    days = combine_days(model_days[wanted], len(requests))
    own_rows = np.searchsorted(sky["day"].to_numpy(), len(requests))
    quarters = combine_quarters(forecasts, model_days, sky, weather=False).iloc[:own_rows]
    quarters["day"] = day = sky["day"].to_numpy()[:own_rows]

    combined = days["index"].to_numpy()
    features = {
        **_shape(day, quarters[GHI].to_numpy(), sky["ghi_clear_w_m2"].to_numpy()[:own_rows], combined),
        "lead_days": days["lead_h"].to_numpy() / HOURS_PER_DAY,
        "log_step_h": np.log(days["step_h"].to_numpy().clip(min=1)),
        **track_record.miss_features(known.gap_days, combined, trust.combine(earlier), compared.observed),
    }
    apart = np.where(trust.too_dull, np.nan, index) * trust.scale - combined
    return GuidanceFeatures(days, quarters, features, pd.DataFrame(apart.T, columns=names.astype(str)))


def index_by_part(day: Ints, ghi: Floats, ghi_clear: Floats, days: int, parts: int) -> Floats:
    """The index by (day, part), where the parts have equal shares of the clear-sky energy."""
    lit = np.flatnonzero(ghi_clear > 0)
    day, ghi, ghi_clear = day[lit], ghi[lit], ghi_clear[lit]
    total = sum_by(day, ghi_clear, days)
    passed = (ghi_clear.cumsum() - (total.cumsum() - total)[day] - ghi_clear / 2) / total[day]
    cell = day * parts + (passed * parts).astype(int).clip(0, parts - 1)
    return ratio(sum_by(cell, ghi, days * parts), sum_by(cell, ghi_clear, days * parts)).reshape(days, parts)


def _shape(day: Ints, ghi: Floats, ghi_clear: Floats, index: Floats) -> Columns:
    eighths = index_by_part(day, ghi, ghi_clear, len(index), EIGHTHS)
    eighths = np.where(np.isnan(eighths), index[:, None], eighths)
    quarters = eighths.reshape(len(index), QUARTERS, -1).mean(axis=2)
    levels = [index, *quarters.T, eighths.min(axis=1), eighths.max(axis=1)]
    roughness = [eighths.std(axis=1), np.abs(np.diff(eighths)).mean(axis=1)]
    return dict(zip((*_LEVELS, *_ROUGHNESS), (*levels, *roughness), strict=True))


def at_station(features: pd.DataFrame, scale: Floats, days: Floats, correlation: Floats) -> pd.DataFrame:
    """The guided network's inputs, once a station's fit has measured its guidance.

    Parameters
    ----------
    features : `Features.guided`.
    scale : takes the bias out of the guidance.
    days, correlation : on how many days the fit held guidance against measurements, and how well they agreed.
    """
    columns = columns_of(features)
    columns |= {name: np.minimum(columns[name] * scale, HIGHEST_FITTED_INDEX) for name in _LEVELS}
    columns |= {name: columns[name] * scale for name in _ROUGHNESS}
    for span in track_record.MISS_SPANS:
        columns[f"miss_{span}d"] = columns.pop(f"measured_{span}d") - columns.pop(f"forecast_{span}d") * scale
    columns["miss_alike"] = columns.pop("measured_alike") - columns.pop("forecast_alike") * scale
    columns["forecast_best_28d"] = columns["forecast_best_28d"] * scale
    believed = days / (days + HALF_TRAINED_DAYS)
    return feature_table(
        columns
        | {"trained": believed, "trained_unexplained": believed * np.sqrt(1 - correlation.clip(0, 1) ** 2)}
    )
