"""Values that repeat for too long. A day is judged by itself and those before it, never by later ones."""

import numpy as np
import pandas as pd

from clearcast.series.quantities import GHI
from clearcast.tables import Floats, Ints, Mask, station_codes
from clearcast.times import QUARTER_S
from clearcast.times.columns import day_numbers, unix_seconds

STUCK_DAYS = 5  # Rounded totals of a desert solstice can repeat for three.
STUCK_QUARTERS = 14  # Three equal hours occur in steady overcast; four do not.
STUCK_SAMPLES = 3  # For samples longer than an hour: more than this many.
SAME_W_M2 = 0.002
DARK_W_M2 = 20


def stuck_totals(totals: pd.DataFrame) -> Mask:
    """The fifth equal daily total in a row, and those after it."""
    ghi, (_, station) = totals[GHI].to_numpy(), station_codes(totals)
    repeats = (ghi[1:] == ghi[:-1]) & (np.diff(day_numbers(totals["date"])) == 1) & (np.diff(station) == 0)
    row = np.arange(len(totals))
    first_of_run = np.maximum.accumulate(np.where(np.append(False, repeats), 0, row))
    return np.asarray(row - first_of_run >= STUCK_DAYS - 1)


def stuck_quarters(readings: pd.DataFrame, day: Ints, ghi_clear_w_m2: Floats) -> Mask:
    """Quarter-hours of one value held for hours. `day` tells the days apart."""
    ghi, start = readings[GHI].to_numpy(), unix_seconds(readings["start"])
    repeats = (np.abs(np.diff(ghi)) < SAME_W_M2) & (np.diff(start) == QUARTER_S) & (np.diff(day) == 0)
    run = np.append(True, ~repeats).cumsum() - 1
    sample_quarters = np.zeros(run[-1] + 1, int)
    np.maximum.at(sample_quarters, run, (unix_seconds(readings["sample_end"]) - start) // QUARTER_S)
    long = np.bincount(run) >= np.maximum(STUCK_QUARTERS, STUCK_SAMPLES * sample_quarters + 2)
    return np.asarray(long[run] & (ghi > DARK_W_M2))
