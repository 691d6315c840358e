"""The distribution of GHI or of power in each interval, as a table of quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.tables import Floats, Ints, Mask
from clearcast.times import HOUR_S
from clearcast.times.columns import unix_seconds

# Every fifth percentile, and finer in the tails. The quantile function is linear between them.
LEVELS = np.array([0.01, 0.025, *np.arange(5, 100, 5) / 100, 0.975, 0.99])
# The probability that each level stands for: the trapezoid rule, with the tails given to the outermost.
LEVEL_WEIGHTS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])


@dataclass(frozen=True)
class IntervalForecast:
    """Two tables with the same rows: every interval of each requested day, night included, in order."""

    # `request` (the row of the requests, from 0), `station`, `start`, `end`, and `clear`: what a clear day
    # would give, in the unit of the quantiles.
    intervals: pd.DataFrame
    quantiles: pd.DataFrame  # A column for each of LEVELS, rising; in W/m² or kW.
    exact_mean: pd.Series | None = None  # The mean of a sum is known better than its quantiles tell.

    def at(self, levels: Sequence[float] | Floats) -> pd.DataFrame:
        """The quantiles at other levels, with a column for each."""
        values = interpolate_columns(self.quantiles.to_numpy(), np.interp(levels, LEVELS, range(len(LEVELS))))
        return pd.DataFrame(values, self.quantiles.index, list(levels))

    def mean(self) -> pd.Series:
        if self.exact_mean is not None:
            return self.exact_mean
        return pd.Series(self.quantiles.to_numpy() @ LEVEL_WEIGHTS, self.quantiles.index)

    def hours(self) -> Floats:
        """Each interval's length."""
        return (unix_seconds(self.intervals["end"]) - unix_seconds(self.intervals["start"])) / HOUR_S

    def level_of(self, values: pd.Series) -> pd.Series:
        """The level at which each row's value lies in its distribution: the probability integral transform.

        A value that many levels share, such as an inverter's limit, gets the middle one. NaN stays NaN.
        """
        quantiles, value = self.quantiles.to_numpy(), values.to_numpy(float)
        lowest = column_of(quantiles, value)
        highest = len(LEVELS) - 1 - column_of(-quantiles[:, ::-1], -value)
        levels = [np.interp(column, range(len(LEVELS)), LEVELS) for column in (lowest, highest)]
        return pd.Series(np.where(np.isnan(value), np.nan, np.mean(levels, axis=0)), self.quantiles.index)

    def request_rows(self) -> dict[int, slice]:
        """The rows of each request that has any."""
        request = self.intervals["request"].to_numpy()
        first = np.flatnonzero(np.diff(request, prepend=-1))
        ends = np.append(first, len(request))[1:]
        return dict(zip(request[first].tolist(), map(slice, first.tolist(), ends.tolist()), strict=True))

    def take(self, rows: Ints | Mask) -> "IntervalForecast":
        return IntervalForecast(
            self.intervals.iloc[rows].reset_index(drop=True),
            self.quantiles.iloc[rows].reset_index(drop=True),
            None if self.exact_mean is None else self.exact_mean.iloc[rows].reset_index(drop=True),
        )


def interpolate_columns(values: Floats, columns: Floats) -> Floats:
    """Each row of `values` at fractional column numbers. Between equal values, the result is exact."""
    below = np.minimum(columns.astype(int), values.shape[1] - 2)
    lower, upper = values[:, below], values[:, below + 1]
    return np.asarray(np.minimum(lower + (columns - below) * (upper - lower), upper))


def column_of(rising: Floats, value: Floats) -> Floats:
    """The fractional column at which each row of `rising` first reaches its `value`, or else the last."""
    rows, last = np.arange(len(rising)), rising.shape[1] - 1
    above = (rising < value[:, None]).sum(axis=1)
    below = (above - 1).clip(0, last)
    lower, upper = rising[rows, below], rising[rows, above.clip(max=last)]
    share = np.divide(value - lower, upper - lower, out=np.zeros(len(rows)), where=upper > lower)
    return np.asarray(below + share)
