"""Scores of class forecasts. Classes count from 1, and every day given has a forecast and a truth."""

from dataclasses import dataclass

import numpy as np

from clearcast.scoring.errors import skill
from clearcast.tables import Floats, Ints, Mask, ratio

DRAWS = 1000
INTERVAL_LEVELS = (0.025, 0.975)
BLOCK_EXPONENT = 1 / 3  # A block's length grows as this power of the series' length: a week for a year.
FEWEST_BLOCKS = 8  # With fewer, a bootstrap interval is much too narrow.


def confusion_matrix(forecast: Ints, observed: Ints, classes: int) -> Ints:
    """Counts of days: a row for each observed class, a column for each forecast one."""
    return np.bincount((observed - 1) * classes + forecast - 1, minlength=classes**2).reshape(classes, -1)


def true_positive_rates(matrix: Ints) -> Floats:
    """TPR: of each class's days, the share forecast as that class. NaN if it never occurred."""
    return ratio(matrix.diagonal(), matrix.sum(axis=1))


def true_negative_rates(matrix: Ints) -> Floats:
    """TNR: of the days outside each class, the share not forecast as that class."""
    return 1 - ratio(matrix.sum(axis=0) - matrix.diagonal(), matrix.sum() - matrix.sum(axis=1))


def brier_scores(probabilities: Floats, observed: Ints) -> Floats:
    """Each day's squared error, summed over the classes (the columns): 0 at best, 2 at worst."""
    return np.asarray(((probabilities - np.eye(probabilities.shape[1])[observed - 1]) ** 2).sum(axis=1))


def reliability(chance: Floats, happened: Mask, bins: int = 10) -> tuple[Floats, Floats, Ints]:
    """For each occupied band of forecast chance: its mean, how often the event came, and its days."""
    band = np.minimum((chance * bins).astype(int), bins - 1)
    days = np.bincount(band)
    used = days > 0
    return (
        np.bincount(band, chance)[used] / days[used],
        np.bincount(band, happened)[used] / days[used],
        days[used],
    )


@dataclass(frozen=True)
class Skill:
    """A skill and its 95% interval, whose ends are NaN if the days are too few."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def bootstrap_skill(loss: Floats, reference_loss: Floats, days: Ints, stations: Ints) -> Skill:
    """The skill of the stations' mean loss over the reference's, given one entry for each station day.

    Weather lasts for days and covers many stations. So the resampled unit is a block of
    successive dates, drawn for all stations at once. Its length follows the usual rule, the cube
    root of the series' length: a week for a year.
    """
    if not len(loss):
        return Skill()
    _, station = np.unique(stations, return_inverse=True)
    length = round((len(days) / (station.max() + 1)) ** BLOCK_EXPONENT)
    _, block = np.unique((days - days.min()) // length, return_inverse=True)
    blocks = int(block.max()) + 1
    sums = np.zeros((3, station.max() + 1, blocks))  # By (our loss, their loss, days), station and block.
    for total, values in zip(sums, (loss, reference_loss, np.ones(len(loss))), strict=True):
        np.add.at(total, (station, block), values)

    def skills(weights: Floats) -> Floats:
        ours, theirs, count = sums @ weights
        # A draw can miss a station with a short record; it then drops out of both means.
        return skill(np.nansum(ratio(ours, count), axis=0), np.nansum(ratio(theirs, count), axis=0))

    value = float(skills(np.ones((blocks, 1)))[0])
    if blocks < FEWEST_BLOCKS or np.isnan(value):
        return Skill(value)
    # Each draw takes one block fewer than there are, which makes the variance of a mean unbiased.
    picks = np.random.default_rng(0).integers(blocks, size=(blocks - 1, DRAWS)) * DRAWS + np.arange(DRAWS)
    drawn = skills(np.bincount(picks.ravel(), minlength=blocks * DRAWS).reshape(blocks, -1).astype(float))
    # A draw in which only the reference is perfect has no skill to compute, but is the worst case.
    low, high = np.quantile(np.where(np.isnan(drawn), -np.inf, drawn), INTERVAL_LEVELS, method="nearest")
    return Skill(value, float(low), float(high))
