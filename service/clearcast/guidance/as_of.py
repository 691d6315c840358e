"""Guidance as it was known at each request's issue time, with the weather models combined."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.guidance import checks
from clearcast.guidance.by_model import ModelForecasts, model_forecasts
from clearcast.guidance.intake import COLUMNS
from clearcast.guidance.spreading import spread_along_clear_sky
from clearcast.series.days import INDEX_DECIMALS
from clearcast.series.quantities import GHI, WEATHER
from clearcast.tables import Floats, Mask, ratio, sum_by
from clearcast.times import QUARTER_S
from clearcast.times.columns import unix_seconds

USUAL_MISS = 0.12  # A good model's error in the index, a day ahead.
# Models err together, so a poorer one adds less than the inverse of its variance would grant it.
WEIGHT_EXPONENT = 2


@dataclass(frozen=True)
class Outlook:
    """NaN wherever no model has a usable forecast of the day."""

    # The rows of the sky table: `ghi_w_m2`, the day's `age_h` and `lead_h`, and any of `intake.COLUMNS`.
    # Amounts, such as rain, are for the quarter-hour.
    quarters: pd.DataFrame
    # The rows of the requests: `index`; `raw_index`, the models' plain mean; `age_h`, `lead_h`, `step_h` and
    # `archived` (see `checks.judge_days`). Where there is no index, `old` and `ruled_out` may say why.
    days: pd.DataFrame
    by_model: pd.DataFrame  # See `ModelForecasts.model_days`.


def guidance_as_of(
    guidance: pd.DataFrame, requests: pd.DataFrame, sky: pd.DataFrame, stations: Mapping[str, Site]
) -> Outlook:
    """The newest guidance for each request, with the models averaged.

    Of three or more, one that is far from their median counts for less. `features.track_record` weighs them
    by their recent misses too.

    Parameters
    ----------
    guidance : see `guidance.intake`. It may be empty, and may reach past the issue times.
    requests : has `station`, `date` and `issue_time`.
    sky : `clear_sky_quarters(stations, requests)`.
    """
    forecasts = model_forecasts(guidance, requests, sky, stations)
    model_days = forecasts.model_days.assign(weight=_consensus_weights(forecasts.model_days), scale=1.0)
    quarters = combine_quarters(forecasts, model_days, sky)
    days = combine_days(model_days, len(requests))
    for name in ("age_h", "lead_h"):
        quarters[name] = days[name].to_numpy()[sky["day"].to_numpy()]
    return Outlook(quarters, days, model_days)


def _consensus_weights(model_days: pd.DataFrame) -> Floats:
    index, request = model_days["index"], model_days["request"]
    if request.is_unique:
        return np.ones(len(index))
    apart = (index - index.groupby(request).transform("median")).fillna(0).to_numpy()
    return np.asarray((USUAL_MISS**2 + apart**2) ** -WEIGHT_EXPONENT)


def combine_days(model_days: pd.DataFrame, requests: int) -> pd.DataFrame:
    """`Outlook.days`, from models that each have a `weight`, and a `scale` on their GHI."""
    request, index = model_days["request"].to_numpy(), model_days["index"].to_numpy()
    usable = ~np.isnan(index)
    weight = model_days["weight"].to_numpy() * usable
    unguided = sum_by(request, usable, requests) == 0

    def mean(values: Floats, weights: Floats | Mask = weight) -> Floats:
        terms = np.where(usable, values, 0) * weights
        return ratio(sum_by(request, terms, requests), sum_by(request, weights, requests))

    def because(*causes: str) -> Mask:
        found = np.isin(checks.CAUSES, causes)[model_days["cause"].cat.codes.to_numpy()] & ~usable
        return np.asarray(unguided & (sum_by(request, found, requests) > 0))

    columns = {
        "index": mean(index * model_days["scale"].to_numpy()).round(INDEX_DECIMALS),
        "raw_index": mean(index, usable).round(INDEX_DECIMALS),
        **{name: mean(model_days[name].to_numpy()) for name in ("age_h", "lead_h", "step_h")},
        "archived": mean(model_days["archived"].to_numpy()) > 0,
        "old": because("old"),
        "ruled_out": because(*checks.FAULTS),
    }
    return pd.DataFrame(columns, copy=False)


def combine_quarters(
    forecasts: ModelForecasts, model_days: pd.DataFrame, sky: pd.DataFrame, weather: bool = True
) -> pd.DataFrame:
    """The models' weighted mean in each quarter-hour. A model's own gaps take its index of the day.

    `model_days` are those of `forecasts`, with a `weight` and a `scale`.
    """
    values, ghi_clear = forecasts.values, sky["ghi_clear_w_m2"].to_numpy()
    request, day_index = model_days["request"].to_numpy(), model_days["index"].to_numpy()
    model_day, quarter, value = (
        forecasts.cells[name].to_numpy() for name in ("model_day", "quarter", "value")
    )
    day = sky["day"].to_numpy()
    requests = int(day[-1]) + 1 if len(day) else 0
    weight = model_days["weight"].to_numpy() * ~np.isnan(day_index)
    share = np.nan_to_num(ratio(weight, sum_by(request, weight, requests)[request]))
    scaled_share = share * model_days["scale"].to_numpy()

    held = values["sound"].to_numpy()[value] & (share > 0)[model_day]
    lit = np.flatnonzero(held & (ghi_clear[quarter] > 0))
    value_ghi = values[GHI].to_numpy(float).clip(min=0)
    cells = {
        "model_day": model_day[lit],
        "value": value[lit],
        "ghi_clear_w_m2": ghi_clear[quarter[lit]],
        "index": ratio(value_ghi, values["ghi_clear_w_m2"].to_numpy())[value[lit]],
    }
    ghi = spread_along_clear_sky(pd.DataFrame(cells, copy=False))
    above_day = (ghi - day_index[model_day[lit]] * cells["ghi_clear_w_m2"]) * scaled_share[model_day[lit]]
    combined_index = sum_by(request, np.nan_to_num(day_index) * scaled_share, requests)
    combined_index[sum_by(request, share, requests) == 0] = np.nan
    columns = {GHI: (combined_index[day] * ghi_clear + sum_by(quarter[lit], above_day, len(sky))).clip(min=0)}

    names = [name for name in COLUMNS if weather and name in values]
    if names:
        model_day, quarter, value = model_day[held], quarter[held], value[held]
    for name in names:
        given = _per_quarter(values, name)[value]
        weights = share[model_day] * ~np.isnan(given)
        columns[name] = ratio(
            sum_by(quarter, np.nan_to_num(given) * weights, len(sky)), sum_by(quarter, weights, len(sky))
        )
    if "direct_w_m2" in columns:
        columns["direct_w_m2"] = columns["direct_w_m2"] * columns[GHI]
    return pd.DataFrame(columns, sky.index, copy=False)


def _per_quarter(values: pd.DataFrame, name: str) -> Floats:
    """A value's plausible mean, or its amount in a quarter-hour; for direct light, its share of GHI."""
    quantity, given = WEATHER[name], values[name].to_numpy(float)
    given = np.where((given >= quantity.lowest) & (given <= quantity.highest), given, np.nan)
    if name == "direct_w_m2":
        return np.asarray((given / values[GHI].to_numpy().clip(min=1)).clip(max=1))
    if quantity.daily == "sum":
        return np.asarray(given * QUARTER_S / (unix_seconds(values["end"]) - unix_seconds(values["start"])))
    return given
