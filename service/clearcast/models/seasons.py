"""Tables with a row for each twelfth of the year, and the climatology that is one."""

import numpy as np

from clearcast.models.distribution import (
    HIGHEST_FITTED_INDEX,
    HIGHEST_USUAL_INDEX,
    MIDDLES,
    WIDTHS,
    IndexDistribution,
)
from clearcast.tables import Floats, Ints
from clearcast.times import YEAR_DAYS
from clearcast.times.columns import Dates, day_numbers

SEASONS = 12
WINDOW_DAYS = 25  # The standard deviation of the Gaussian window around each row.
YEAR_ROUND_DAYS = 15  # The whole year's mean counts as this many days in every season.
FLAT_DAYS = 2  # A flat distribution counts as this many, so that no index is ever called impossible.
FLAT_TAIL = 0.01  # Its density above the usual indices, against that among them.


def window(dates: Dates) -> Floats:
    """By (season, date): the weights that average values on those dates around each twelfth."""
    years_apart = day_numbers(dates) / YEAR_DAYS - np.arange(SEASONS)[:, None] / SEASONS
    days_apart = (years_apart - np.rint(years_apart)) * YEAR_DAYS
    weights = np.exp(-((days_apart / WINDOW_DAYS) ** 2) / 2) + YEAR_ROUND_DAYS / len(dates)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def read(tables: Floats, table: Ints | int, dates: Dates) -> Floats:
    """Each date's row, between two of its table's. `tables` is by (table, season, column)."""
    season, part = np.divmod(day_numbers(dates) / YEAR_DAYS * SEASONS, 1)
    before, after = (tables[table, (season.astype(int) + step) % SEASONS] for step in (0, 1))
    return np.asarray(before + part[:, None] * (after - before))


def climatology(dates: Dates, index: Floats) -> Floats:
    """The index's distribution function by (season, knot): a Gaussian kernel density, half a bin wide."""
    flat = WIDTHS * np.where(MIDDLES < HIGHEST_USUAL_INDEX, 1, FLAT_TAIL) / HIGHEST_USUAL_INDEX
    if not len(dates):
        return IndexDistribution.from_masses(np.tile(flat, (SEASONS, 1))).cdf
    apart = (index.clip(max=HIGHEST_FITTED_INDEX)[:, None] - MIDDLES) / (WIDTHS / 2)
    masses = np.exp(-(apart**2) / 2) + np.finfo(float).eps
    by_season = window(dates) @ (masses / masses.sum(axis=1, keepdims=True))
    return IndexDistribution.from_masses(by_season + flat * FLAT_DAYS / len(dates)).cdf
