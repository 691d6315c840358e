"""Scores of power forecasts, from sums that can be added over any days.

`scoring.power` makes the sums. Nothing here imports NumPy, which `clearcast status` must not wait for.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

PUBLISHED = "published"
DAY_AHEAD = "day ahead"  # The reference of the updates. With its space, it can be no benchmark's id.

# Each is a sum over the scored intervals, weighted by their hours, so that profiles of any step can be mixed.
SUM_COLUMNS = (
    "days",
    "intervals",
    "hours",
    "measured_kwh",
    "error_kwh",  # Of the mean; positive when it was too high.
    "day_error_kwh",  # The size of each day's `error_kwh`.
    "absolute_error_kwh",  # Of P50.
    "squared_error_kw2h",  # Of the mean.
    "pinball_kwh",  # The mean over P10, P50 and P90.
    "band_hours",  # With a P10 and a P90.
    "inside_hours",
    "bid_hours",  # In a slot with `bid`.
    "bid_cost",  # In the currency of the slot's costs.
    "p50_cost",
)


@dataclass(frozen=True)
class PowerScores:
    """None stands for a score that does not apply. Shares are fractions, not percentages."""

    days: int
    intervals: int
    measured_kwh: float
    mae_kw: float | None  # Of P50.
    rmse_kw: float | None  # Of the mean.
    bias_kw: float | None  # Of the mean; positive when it was too high.
    pinball_kw: float | None
    mae_of_capacity: float | None
    rmse_of_capacity: float | None
    bias_of_capacity: float | None
    pinball_of_capacity: float | None
    bias_of_energy: float | None  # The energy forecast in excess, over the energy measured.
    day_mae_kwh: float | None  # Of the mean energy of a day's scored intervals.
    coverage: float | None  # The share of the time within P10 to P90.
    bid_cost: float | None  # A model with a single value bids that.
    p50_cost: float | None


def power_scores(sums: Mapping[str, float], capacity_kw: float | None = None) -> PowerScores:
    """`sums` has `SUM_COLUMNS`, added over some days of one model."""
    mae = _ratio(sums["absolute_error_kwh"], sums["hours"])
    rmse = math.sqrt(sums["squared_error_kw2h"] / sums["hours"]) if sums["hours"] else None
    bias = _ratio(sums["error_kwh"], sums["hours"])
    pinball = _ratio(sums["pinball_kwh"], sums["hours"])
    return PowerScores(
        days=int(sums["days"]),
        intervals=int(sums["intervals"]),
        measured_kwh=float(sums["measured_kwh"]),
        mae_kw=mae,
        rmse_kw=rmse,
        bias_kw=bias,
        pinball_kw=pinball,
        mae_of_capacity=_ratio(mae, capacity_kw),
        rmse_of_capacity=_ratio(rmse, capacity_kw),
        bias_of_capacity=_ratio(bias, capacity_kw),
        pinball_of_capacity=_ratio(pinball, capacity_kw),
        bias_of_energy=_ratio(sums["error_kwh"], max(sums["measured_kwh"], 0)),
        day_mae_kwh=_ratio(sums["day_error_kwh"], sums["days"]),
        coverage=_ratio(sums["inside_hours"], sums["band_hours"]),
        bid_cost=float(sums["bid_cost"]) if sums["bid_hours"] else None,
        p50_cost=float(sums["p50_cost"]) if sums["bid_hours"] else None,
    )


def _ratio(part: float | None, whole: float | None) -> float | None:
    return float(part / whole) if part is not None and whole else None
