"""Classes of the index. 1 is the cloudiest, and an index on a threshold belongs to the upper class."""

import numpy as np

from clearcast.config import Classes
from clearcast.config.stations import HIGHEST_THRESHOLD, LOWEST_THRESHOLD
from clearcast.tables import Floats, Ints

LABELS = {2: ("cloudy", "clear"), 3: ("cloudy", "mixed", "clear")}
FEWEST_DAYS_TO_BALANCE = 90  # A season.
THRESHOLD_DECIMALS = 3


def classify(clearsky_index: Floats, thresholds: tuple[float, ...]) -> Ints:
    """0 where the index is missing."""
    return np.where(
        np.isnan(clearsky_index), 0, np.searchsorted(thresholds, clearsky_index, side="right") + 1
    )


def balanced_classes(clearsky_index: Floats) -> Classes | None:
    """Thresholds that give classes of equal size, once there are days enough to tell."""
    good = clearsky_index[~np.isnan(clearsky_index)]
    if len(good) < FEWEST_DAYS_TO_BALANCE:
        return None
    step = 10**-THRESHOLD_DECIMALS
    thresholds = np.quantile(good, [1 / 3, 1 / 2, 2 / 3]).clip(LOWEST_THRESHOLD, HIGHEST_THRESHOLD - step)
    low, middle, high = thresholds.round(THRESHOLD_DECIMALS).tolist()
    return Classes(two=(middle,), three=(low, max(high, round(low + step, THRESHOLD_DECIMALS))))
