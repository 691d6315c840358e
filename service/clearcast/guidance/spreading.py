"""Quarter-hours from coarser means of GHI."""

import numpy as np
import pandas as pd

from clearcast.guidance.newest import first_rows
from clearcast.tables import Floats, sum_by

# The index of an interval whose clear sky is under this says more about twilight than about clouds.
LOW_SUN_W_M2 = 15.0
ROUNDS = 5  # Each at least halves the step that is left at an interval's edge.
DARKEST_NODE = 0.01  # Keeps every interval's curve above zero, so that it can be rescaled.


def spread_along_clear_sky(cells: pd.DataFrame) -> Floats:
    """GHI in W/m² of each sunlit quarter-hour, smooth, and with the energy of the value that covers it.

    The clear-sky index is taken as linear between the intervals' centres of clear-sky energy. Its heights
    there are iterated until each interval's mean is the given one, and what is left is removed by scaling.
    Values of a quarter-hour come back as they are.

    Parameters
    ----------
    cells : in order of time, with `model_day`, `value`, `ghi_clear_w_m2` (above 0), and the value's `index`.
    """
    if not len(cells):
        return np.zeros(0)
    model_day, ghi_clear = cells["model_day"].to_numpy(), cells["ghi_clear_w_m2"].to_numpy()
    first = first_rows(cells["value"].to_numpy())
    if len(first) == len(cells):
        return np.asarray(cells["index"].to_numpy() * ghi_clear)
    quarters = np.diff(first, append=len(cells))
    index, day = cells["index"].to_numpy()[first], model_day[first]
    interval = np.repeat(np.arange(len(first)), quarters)

    def by_interval(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, first))

    clear = by_interval(ghi_clear)
    day_index = sum_by(day, index * clear, day[-1] + 1)[day] / sum_by(day, clear, day[-1] + 1)[day]
    low_sun = LOW_SUN_W_M2 * quarters
    wanted = (index * clear + day_index * low_sun) / (clear + low_sun)

    # Each quarter-hour lies between its own interval's centre and a neighbour's, in the same day.
    position = np.arange(len(cells)) - first[interval]
    centre = by_interval(position * ghi_clear) / clear
    offset = position - centre[interval]
    neighbour = np.where(offset > 0, interval + 1, interval - 1).clip(0, len(first) - 1)
    apart = np.abs(first[neighbour] - first[interval] + centre[neighbour] - centre[interval])
    towards = np.abs(offset) / np.where((day[neighbour] == model_day) & (apart > 0), apart, np.inf)

    from_before = by_interval(towards * ghi_clear * (offset < 0)) / clear
    from_after = by_interval(towards * ghi_clear * (offset > 0)) / clear
    heights = wanted.clip(min=DARKEST_NODE)
    for _ in range(ROUNDS):
        means = heights + from_before * (np.roll(heights, 1) - heights)
        means += from_after * (np.roll(heights, -1) - heights)
        heights = (heights + wanted - means).clip(min=DARKEST_NODE)
    own = heights[interval]
    ghi = (own + towards * (heights[neighbour] - own)) * ghi_clear
    return np.asarray(ghi * (index * clear / by_interval(ghi))[interval])
