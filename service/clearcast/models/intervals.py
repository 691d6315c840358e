"""The distribution of GHI or of power in each interval, as a table of quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.tables import Floats, Ints, Mask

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

    def at(self, levels: Sequence[float] | Floats) -> pd.DataFrame:
        """The quantiles at other levels, with a column for each."""
        weights = np.array([np.interp(levels, LEVELS, unit) for unit in np.eye(len(LEVELS))])
        return pd.DataFrame(self.quantiles.to_numpy() @ weights, self.quantiles.index, list(levels))

    def mean(self) -> pd.Series:
        return pd.Series(self.quantiles.to_numpy() @ LEVEL_WEIGHTS, self.quantiles.index)

    def take(self, rows: Ints | Mask) -> "IntervalForecast":
        return IntervalForecast(
            self.intervals.iloc[rows].reset_index(drop=True), self.quantiles.iloc[rows].reset_index(drop=True)
        )
