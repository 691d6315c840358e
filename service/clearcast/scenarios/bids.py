"""The numbers that a slot publishes of a distribution: its mean, its percentiles and the bid."""

import numpy as np
import pandas as pd

from clearcast.config import BaseSlot
from clearcast.models.intervals import LEVELS, IntervalForecast, column_of
from clearcast.scenarios.portfolio import PortfolioTotal
from clearcast.tables import Floats, sum_by
from clearcast.times import HOUR_S
from clearcast.times.columns import unix_seconds

PERCENT = 100


def summarise_power(forecast: IntervalForecast, slot: BaseSlot) -> pd.DataFrame:
    """`mean`, a `pN` for each of the slot's percentiles, and `bid` if it has one, for each interval.

    The bid is the quantile at long_cost / (short_cost + long_cost), which has the least expected imbalance
    cost (the newsvendor's solution; Pinson, Chevallier and Kariniotakis 2007, IEEE Trans. Power Systems 22).
    """
    levels = {f"p{percentile}": percentile / PERCENT for percentile in slot.percentiles}
    if slot.bid:
        levels["bid"] = slot.bid.quantile_level
    table = forecast.at(list(levels.values())).set_axis(list(levels), axis="columns")
    table.insert(0, "mean", forecast.mean())
    return table


def summarise_energy(energy: IntervalForecast, power: IntervalForecast, slot: BaseSlot) -> pd.DataFrame:
    """The same columns for the `day_energy` of `power`.

    Imbalance is settled by the interval, so the day's `bid` is the sum of the intervals' bids.
    """
    table = summarise_power(energy, slot)
    if slot.bid:
        day = pd.Index(energy.intervals["request"]).get_indexer(pd.Index(power.intervals["request"]))
        start, end = (unix_seconds(power.intervals[name]) for name in ("start", "end"))
        hours = (end - unix_seconds(energy.intervals["start"])[day].clip(start, end)) / HOUR_S
        bid_kw = power.at([slot.bid.quantile_level]).to_numpy().ravel()
        table["bid"] = sum_by(day, bid_kw * hours, len(table))
    return table


def share_bid(
    portfolio: PortfolioTotal, total_kw: pd.Series, resolution_kw: float | None = None
) -> pd.DataFrame:
    """Each plant's part of a portfolio's bid, or of any of its quantiles, with a column for each member.

    In an interval, every plant is put at the same level of its own distribution: the one at which the parts
    add up to the total. So none is asked for more than it can give, a plant that is switched off gets
    nothing, and the sum of the plants' own expected imbalance costs is the least possible.

    With `resolution_kw`, the parts are multiples of it that add up to the total, rounded to it.
    """
    quantiles = portfolio.member_quantiles  # By (interval, member, level).
    column = column_of(quantiles.sum(axis=1), total_kw.to_numpy())
    interval, below = np.arange(len(column)), np.minimum(column.astype(int), len(LEVELS) - 2)
    lower, upper = quantiles[interval, :, below], quantiles[interval, :, below + 1]
    parts = np.minimum(lower + (column - below)[:, None] * (upper - lower), upper)
    if resolution_kw:
        units = _round_keeping_sum(parts / resolution_kw, np.rint(total_kw.to_numpy() / resolution_kw))
        parts = units * resolution_kw
    return pd.DataFrame(parts, total_kw.index, portfolio.member_means.columns)


def _round_keeping_sum(parts: Floats, total: Floats) -> Floats:
    """Round each row to whole numbers with that total, by the method of largest remainders."""
    whole = np.floor(parts)
    place = (whole - parts).argsort(axis=1, kind="stable").argsort(axis=1)
    return np.asarray(whole + (place < (total - whole.sum(axis=1))[:, None]))
