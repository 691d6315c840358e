"""Values that do not follow the sun. A day is judged by itself and those before it, never by later ones."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clearcast.series.quantities import GHI
from clearcast.tables import Floats, Ints, Mask, ratio, station_codes, sum_by
from clearcast.times import DAY_S, HOUR_S, QUARTER_S
from clearcast.times.columns import day_numbers, unix_seconds


class Repeat(NamedTuple):
    """So many totals in a row, so close together and so dark, are a dead sensor's."""

    days: int
    spread: float  # Of the largest.
    highest_index: float = np.inf
    highest_wh_m2: float = np.inf


STUCK_DAYS = 5  # Rounded totals of a desert solstice can repeat for four.
# The darker the totals, the fewer it takes. Together these take 0.03% of 276,000 real days.
REPEATS = (
    Repeat(days=STUCK_DAYS, spread=0),
    Repeat(days=STUCK_DAYS, spread=0.2, highest_index=0.3, highest_wh_m2=250),
    Repeat(days=3, spread=0.2, highest_index=0.12),
    Repeat(days=2, spread=0, highest_index=0.12),
)

STUCK_QUARTERS = 14  # Three equal hours occur in steady overcast; four do not.
STUCK_SAMPLES = 3  # For samples longer than an hour: more than this many.
SAME_W_M2 = 0.002
LEAST_OFFSET_W_M2 = 0.5  # Less is lost in the rounding of a day's total.
DULL_INDEX = 0.15  # A held value that began darker than this may be a dead sensor's from the start.
COARSEST_STEP_W_M2 = 20  # Under this, a logger's rounding can hold a value while the sun is low.
LOW_SUN_W_M2 = 100  # Of clear sky.

GLOOM_INDEX = 0.015  # In 13,000 real days, storms were this dark for three hours, but never for four.
# Standard deviation over mean. Even under thick cloud, the light rises and falls with the sun.
FLAT_VARIATION, RISEN_AND_SET_VARIATION = 0.2, 0.4


def stuck_totals(totals: pd.DataFrame, ghi_clear_wh_m2: Floats) -> Mask:
    """Daily totals that complete one of the `REPEATS`."""
    ghi_wh_m2 = totals[GHI].to_numpy(float) * DAY_S / HOUR_S
    index, dates, (_, station) = (
        ratio(ghi_wh_m2, ghi_clear_wh_m2),
        day_numbers(totals["date"]),
        station_codes(totals),
    )
    stuck = np.zeros(len(totals), bool)
    highest, lowest, brightest = ghi_wh_m2, ghi_wh_m2, index
    for back in range(1, min(STUCK_DAYS, len(totals))):
        in_a_row = (dates - np.roll(dates, back) == back) & (station == np.roll(station, back))
        earlier = np.where(in_a_row, np.roll(ghi_wh_m2, back), np.nan)
        highest, lowest = np.maximum(highest, earlier), np.minimum(lowest, earlier)
        brightest = np.fmax(brightest, np.roll(index, back))
        for repeat in REPEATS:
            if repeat.days == back + 1:
                close = highest - lowest <= repeat.spread * highest
                stuck |= close & ~(brightest > repeat.highest_index) & (highest < repeat.highest_wh_m2)
    return stuck


def stuck_quarters(readings: pd.DataFrame, day: Ints, ghi_clear_w_m2: Floats, at_night_level: Mask) -> Mask:
    """Quarter-hours of a value that is held, at the night's level, nearly dark for hours, or flat all day.

    `day` tells the days apart.
    """
    ghi = readings[GHI].to_numpy()
    follows = (np.diff(unix_seconds(readings["start"])) == QUARTER_S) & (np.diff(day) == 0)
    gloomy = (ghi < GLOOM_INDEX * ghi_clear_w_m2) & (ghi_clear_w_m2 > LOW_SUN_W_M2)
    gloom = _runs(follows & gloomy[1:] & gloomy[:-1])
    long_gloom = np.bincount(gloom)[gloom] >= STUCK_QUARTERS
    held, last_before_dark = _held(readings, follows, ghi_clear_w_m2)
    return ((held | at_night_level) & ~last_before_dark) | long_gloom | _flat(ghi, day, ghi_clear_w_m2)


def _runs(joins_previous: Mask) -> Ints:
    """Numbers each row's run, given whether each row but the first continues the one before it."""
    return np.append(0, (~joins_previous).cumsum())


def _held(readings: pd.DataFrame, follows: Mask, ghi_clear_w_m2: Floats) -> tuple[Mask, Mask]:
    """One value for hours, or repeated with the sun down; and the true sample that began such a night."""
    ghi, sample_end = readings[GHI].to_numpy(), unix_seconds(readings["sample_end"])
    run = _runs(follows & (np.abs(np.diff(ghi)) < SAME_W_M2))
    first_row = np.flatnonzero(np.diff(run, prepend=-1))

    def highest_in_run(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.maximum.reduceat(values, first_row)[run])

    sample_quarters = highest_in_run(sample_end - unix_seconds(readings["start"])) // QUARTER_S
    long = np.bincount(run)[run] >= np.maximum(STUCK_QUARTERS, STUCK_SAMPLES * sample_quarters + 2)
    telling = (ghi > COARSEST_STEP_W_M2) | (highest_in_run(ghi_clear_w_m2) > LOW_SUN_W_M2)
    repeated = sample_end != sample_end[first_row][run]
    into_the_dark = highest_in_run(repeated & (ghi_clear_w_m2 == 0))
    began_w_m2 = ghi_clear_w_m2[first_row][run]
    plausible = (began_w_m2 > 0) & (ghi > DULL_INDEX * began_w_m2)
    held = (ghi > LEAST_OFFSET_W_M2) & ((long & telling) | (into_the_dark & repeated))
    return held, into_the_dark & plausible & ~repeated


def _flat(ghi_w_m2: Floats, day: Ints, ghi_clear_w_m2: Floats) -> Mask:
    """The daylight of a day whose readings kept level, noise aside, while the sun rose or set."""
    lit = (ghi_clear_w_m2 > 0) & ~np.isnan(ghi_w_m2)
    days = day[-1] + 1
    count = np.bincount(day[lit], minlength=days)

    def variation(values: Floats) -> Floats:
        values = values[lit].astype(float)
        total, squares = sum_by(day[lit], values, days), sum_by(day[lit], values**2, days)
        return np.asarray(np.sqrt((ratio(count * squares, total**2) - 1).clip(min=0)))

    flat = (variation(ghi_w_m2) < FLAT_VARIATION) & (variation(ghi_clear_w_m2) > RISEN_AND_SET_VARIATION)
    return np.asarray(lit & (flat & (count >= 2 * STUCK_QUARTERS))[day])
