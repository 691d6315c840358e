"""Distributions of a day's clear-sky index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.tables import Floats, Ints, Mask

# Every 0.05, finer where clear days crowd together, and coarse in the tail that snow and a low sun give.
KNOTS = np.concatenate([np.arange(0, 0.8, 0.05), np.arange(0.8, 1.19, 0.025), [1.2, 1.25, 1.3, 1.4, 1.6, 2]])
KNOTS = KNOTS.round(3)
WIDTHS, MIDDLES = np.diff(KNOTS), (KNOTS[1:] + KNOTS[:-1]) / 2

TYPICAL_INDEX = 0.7  # The mean over the stations that the pretrained models saw.
HIGHEST_USUAL_INDEX = 1.2
HIGHEST_FITTED_INDEX = 1.5  # Rare higher days count as this, so that they do not weigh on a fit.
_TINY = 1e-6


@dataclass(frozen=True)
class IndexDistribution:
    """A distribution for each of some days."""

    cdf: Floats  # By (day, knot): the probability of an index under each of KNOTS. Linear between them.

    @staticmethod
    def from_masses(masses: Floats) -> "IndexDistribution":
        """From weights by (day, bin between two knots), which need not add up to 1."""
        cdf = np.zeros((len(masses), len(KNOTS)))
        cdf[:, 1:] = masses.cumsum(axis=1)
        return IndexDistribution(cdf / cdf[:, -1:])

    @staticmethod
    def certain(index: Floats) -> "IndexDistribution":
        """What a perfect forecast would have said."""
        return IndexDistribution((index.clip(_TINY, KNOTS[-1] - _TINY)[:, None] < KNOTS).astype(float))

    def __len__(self) -> int:
        return len(self.cdf)

    def take(self, rows: Ints | Mask | slice) -> "IndexDistribution":
        return IndexDistribution(self.cdf[rows])

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.cdf, columns=pd.Index(KNOTS, name="clearsky_index"))

    def below(self, index: Floats) -> Floats:
        """The probability of less than `index`, which is by (day, value), or has one row for all days."""
        position = np.interp(index, KNOTS, np.arange(len(KNOTS)))
        left, day = np.minimum(position.astype(int), len(KNOTS) - 2), np.arange(len(self))[:, None]
        low, high = self.cdf[day, left], self.cdf[day, left + 1]
        return np.asarray(low + (position - left) * (high - low))

    def probabilities(self, thresholds: Sequence[float] | Floats) -> Floats:
        """By (day, class). The thresholds are the same for all days, or by (day, threshold)."""
        return np.diff(self.below(np.atleast_2d(thresholds)), prepend=0, append=1)

    def quantiles(self, levels: Sequence[float] | Floats) -> Floats:
        """By (day, level)."""
        wanted, day = np.asarray(levels), np.arange(len(self))[:, None]
        left = (self.cdf[:, None, 1:-1] < wanted[:, None]).sum(axis=2)
        low, high = self.cdf[day, left], self.cdf[day, left + 1]
        return np.asarray(KNOTS[left] + WIDTHS[left] * (wanted - low) / np.maximum(high - low, _TINY**2))

    def mean(self) -> Floats:
        return np.asarray(np.diff(self.cdf) @ MIDDLES)

    def std(self) -> Floats:
        return np.asarray(np.sqrt(np.maximum(np.diff(self.cdf) @ MIDDLES**2 - self.mean() ** 2, _TINY)))
