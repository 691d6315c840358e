"""What the clear-sky model and the pretrained intervals miss at one site, by the sun's position.

A position is a declination, and a phase of the day that runs from −1 at sunrise to 1 at sunset. So a hill's
shadow stays at nearly one phase all year, and a season without data can borrow from the others.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.special import ndtri

from clearcast.models.intervals import LEVELS
from clearcast.models.stored import Stored, array
from clearcast.tables import Floats, Ints, sum_by

DECLINATIONS_RAD = np.radians(np.linspace(-23.44, 23.44, 5))
PHASES = np.linspace(-1, 1, 17)  # 45 minutes apart on a day of 12 hours, so hourly data reach every one.
TABLE_SHAPE = len(DECLINATIONS_RAD), len(PHASES)
_Table = Annotated[Floats, array(*TABLE_SHAPE, decimals=3)]

FEWEST_DAYS = 10
SHADE_WINDOW_RAD, CALIBRATION_WINDOW_RAD = np.radians(7), np.radians(12)  # Gaussian, around a declination.
OTHER_SEASONS = 0.01  # The weight of a day outside the window.
CLEARNESS_STEP = 0.05  # A day whose index is lower by this counts 1/e as much towards the clear day.
CLEAREST_QUANTILE = 0.9  # Days above it count alike, so that no single one decides.
NO_SHADE_W_M2 = 50  # The belief in an index of 1 counts as one interval with this much clear sky.
CALIBRATION_DAYS = 100  # The belief that the pretrained intervals hold counts as this many.
TIMING_DAYS, USUAL_TIMING = 30, 0.1  # The same for the guidance's timing, on days with this much variation.
NORMAL_SCORES = ndtri(LEVELS)
RAREST_SCORE = 2.67  # The mean normal score of the 1% beyond the outermost level.


class Shade(Stored):
    """By (declination, phase). They hold a horizon, haze, morning fog and afternoon storms."""

    clear_day: _Table  # The index on the clearest days.
    usual_day: _Table  # An interval's index over its day's.


class Calibration(Stored):
    """The mean and the spread of the measurements' normal scores in the pretrained forecasts."""

    shift: _Table  # By (declination, phase).
    spread: _Table
    # A further shift for each unit of the guidance's index above its day's, and above the hours around. It is
    # positive where the guidance times its clouds better than the pretrained model expects.
    timing: Annotated[Floats, array(2, decimals=3)]


NO_CALIBRATION = Calibration(shift=np.zeros(TABLE_SHAPE), spread=np.ones(TABLE_SHAPE), timing=np.zeros(2))


def fit_shade(intervals: pd.DataFrame) -> Shade | None:
    """From sunlit intervals with `request`, `declination_rad`, `phase`, `clear`, and `measured` GHI."""
    day = pd.factorize(intervals["request"])[0]
    if day.max(initial=0) < FEWEST_DAYS:
        return None
    measured, clear = (
        _by_phase(intervals, day, intervals[name].to_numpy()) for name in ("measured", "clear")
    )
    index = measured.sum(axis=1) / clear.sum(axis=1)
    season = _by_season(intervals, day, SHADE_WINDOW_RAD)

    order = np.argsort(index)
    passed = season[:, order].cumsum(axis=1) / season.sum(axis=1, keepdims=True)
    clearest = index[order][(passed < CLEAREST_QUANTILE).sum(axis=1)]
    clear_days = season * np.exp((index - clearest[:, None]).clip(max=0) / CLEARNESS_STEP)

    def mean_ratio(weights: Floats, expected: Floats) -> Floats:
        weights = weights / weights.max(axis=1, keepdims=True)
        return np.asarray((weights @ measured + NO_SHADE_W_M2) / (weights @ expected + NO_SHADE_W_M2))

    return Shade(
        clear_day=mean_ratio(clear_days, clear), usual_day=mean_ratio(season, clear * index[:, None])
    )


def fit_calibration(intervals: pd.DataFrame, quantiles: Floats, timing: Floats) -> Calibration:
    """From the same intervals, their forecasts by (interval, level), and the two features of their timing."""
    day = pd.factorize(intervals["request"])[0]
    score = normal_scores(quantiles, intervals["measured"].to_numpy())
    season = _by_season(intervals, day, CALIBRATION_WINDOW_RAD)
    count = _by_phase(intervals, day, np.ones(len(day)))
    prior = CALIBRATION_DAYS * count.mean()  # A day's quarter-hours tell little more than its hours.

    def local_mean(values: Floats, usual: float) -> Floats:
        totals = _by_phase(intervals, day, values)
        all_year = (totals.sum(axis=0) + prior * usual) / (count.sum(axis=0) + prior)
        return np.asarray((season @ totals + prior * all_year) / (season @ count + prior))

    def residual(shift: Floats, values: Floats) -> Floats:
        return values - read([shift], np.zeros(len(day), int), intervals)

    penalty = TIMING_DAYS * len(day) / (day.max() + 1) * USUAL_TIMING**2 * np.eye(2)
    weights = np.linalg.solve(timing.T @ timing + penalty, timing.T @ residual(local_mean(score, 0), score))
    score -= timing @ weights
    shift = local_mean(score, 0)
    spread = local_mean(np.abs(residual(shift, score)) * np.sqrt(np.pi / 2), 1)
    return Calibration(shift=shift, spread=spread, timing=weights)


def shift_and_spread(
    calibrations: Sequence[Calibration], which: Ints, intervals: pd.DataFrame, timing: Floats
) -> tuple[Floats, Floats]:
    """For `recalibrated`. `which` is each interval's position in `calibrations`."""
    shift = read([one.shift for one in calibrations], which, intervals)
    shift += (np.array([one.timing for one in calibrations])[which] * timing).sum(axis=1)
    return shift.clip(-RAREST_SCORE, RAREST_SCORE), read(
        [one.spread for one in calibrations], which, intervals
    )


def read(tables: Sequence[Floats], which: Ints, intervals: pd.DataFrame) -> Floats:
    """Each interval's value in its table, bilinear in `declination_rad` and `phase`."""
    stacked = np.array(tables)
    row, down = _between(intervals["declination_rad"].to_numpy(), DECLINATIONS_RAD)
    column, across = _between(intervals["phase"].to_numpy(), PHASES)
    above, below = (
        stacked[which, r, column] * (1 - across) + stacked[which, r, column + 1] * across
        for r in (row, row + 1)
    )
    return np.asarray(above + down * (below - above))


def normal_scores(quantiles: Floats, measured: Floats) -> Floats:
    """Where each measurement fell among its quantiles, as Φ⁻¹ of the level."""
    row, under = np.arange(len(measured)), (quantiles < measured[:, None]).sum(axis=1)
    left = (under - 1).clip(0, len(LEVELS) - 2)
    low, high = quantiles[row, left], quantiles[row, left + 1]
    position = left + (measured - low) / np.maximum(high - low, np.finfo(np.float32).eps)
    return np.asarray(np.interp(position, np.arange(len(LEVELS)), NORMAL_SCORES, -RAREST_SCORE, RAREST_SCORE))


def recalibrated(quantiles: Floats, shift: Floats, spread: Floats) -> Floats:
    """The quantiles at the normal scores `shift + spread × Φ⁻¹(level)`, linear beyond the outermost."""
    scores = shift[:, None] + spread[:, None] * NORMAL_SCORES
    left = (np.searchsorted(NORMAL_SCORES, scores) - 1).clip(0, len(LEVELS) - 2)
    low, high = np.take_along_axis(quantiles, left, 1), np.take_along_axis(quantiles, left + 1, 1)
    part = (scores - NORMAL_SCORES[left]) / np.diff(NORMAL_SCORES)[left]
    return np.asarray((low + part * (high - low)).clip(min=0))


def _between(values: Floats, nodes: Floats) -> tuple[Ints, Floats]:
    """The node before each value, and how far it lies towards the next."""
    position = np.interp(values, nodes, np.arange(len(nodes)))
    before = np.minimum(position.astype(int), len(nodes) - 2)
    return before, position - before


def _by_phase(intervals: pd.DataFrame, day: Ints, values: Floats) -> Floats:
    """Sums by (day, phase), with each value shared between the two nearest phases."""
    before, part = _between(intervals["phase"].to_numpy(), PHASES)
    cell, cells = day * len(PHASES) + before, (day.max() + 1) * len(PHASES)
    sums = sum_by(cell, values * (1 - part), cells) + sum_by(cell + 1, values * part, cells)
    return sums.reshape(-1, len(PHASES))


def _by_season(intervals: pd.DataFrame, day: Ints, window_rad: float) -> Floats:
    """Weights by (declination, day)."""
    declination = np.bincount(day, intervals["declination_rad"].to_numpy()) / np.bincount(day)
    return np.asarray(
        np.exp(-(((declination - DECLINATIONS_RAD[:, None]) / window_rad) ** 2) / 2) + OTHER_SEASONS
    )
