"""A plant that grew, or ran with some of its inverters out.

Such a plant draws the clear day's curve at another height. No weather does: cloud is uneven, and haze takes
more from the morning and the evening than from noon.
"""

from datetime import date, timedelta
from itertools import pairwise
from statistics import median

import numpy as np

from clearcast.plant.model import SizeChange
from clearcast.plant.samples import first_of_run, sum_so_far
from clearcast.tables import Floats, Ints, Mask, ratio

EVEN_COS_ZENITH = 0.25  # 15°. Lower, the model's own error would hide the curve's shape.
EVEN_POWER = 0.25  # Of the capacity, on a clear day. With less, the sun only grazes the modules.
EVEN_HOURS = 5
ROUNDING_H = 0.01  # Running sums must give the same answer whatever came before in the batch.
MOST_SHARE = 1e4  # Keeps a spike from costing those sums their precision.
EVEN_SCATTER = 0.04  # Of the share of the clear day, relative to its mean.
STEP = 1.35  # Soiling, temperature and haze move the clear days by less, from one to the next.
AGREEING = 1.1  # Clear days of one size lie within this factor.
RECENT_CLEAR_DAYS = 5
SMALLER_DAYS = 4  # The smaller size must show on that many, since overcast is even now and then.
FULL_SIZE_DAYS = 180  # A plant that has been smaller for this long is no longer expected to recover.


def even_share(share: Floats, hours: Floats, day: Ints) -> Floats:
    """The day's share of the clear curve up to each sample, if it has been even for hours; otherwise NaN.

    Samples with no `hours` do not count.
    """
    first = first_of_run(np.diff(day, prepend=-1) == 0)
    share = np.where(hours > 0, share, 0).clip(0, MOST_SHARE)
    total = sum_so_far(hours, first)
    mean = ratio(sum_so_far(share * hours, first), total)
    variance = ratio(sum_so_far(share**2 * hours, first), total) - mean**2
    even = (
        (total > EVEN_HOURS - ROUNDING_H) & (variance < (EVEN_SCATTER * mean) ** 2) & (mean > 1 / MOST_SHARE)
    )
    return np.where(even, mean, np.nan)


def size_changes(first_date: date, even: Floats, share: Floats) -> tuple[SizeChange, ...]:
    """Steps in the height of the clear days.

    Both arrays have a value for each day from `first_date`: `even_share` at its end, and its plain share of
    the clear day's energy.
    """
    days = np.flatnonzero(~np.isnan(even))
    heights = even[days].tolist()
    begins = [0]  # Positions in `days`.
    for position in range(2, len(days) - 1):
        before = heights[max(begins[-1], position - RECENT_CLEAR_DAYS) : position]
        low, high = sorted(heights[position : position + 2])
        if len(before) >= 2 and high < AGREEING * low:
            usual = median(before)
            if low > STEP * usual or STEP * high < usual:
                begins.append(position)
    while len(begins) > 1:  # A step must also hold between the whole spans.
        levels = [median(heights[begin:end]) for begin, end in pairwise([*begins, len(days)])]
        rises, counts = np.diff(np.log(levels)), np.diff([*begins, len(days)])
        steps = np.abs(rises) * (np.where(rises > 0, counts[:-1], counts[1:]) >= SMALLER_DAYS)
        if steps.min() > np.log(STEP):
            break
        del begins[steps.argmin() + 1]
    else:
        return ()
    since = [0]
    for begin, (old, new) in zip(begins[1:], pairwise(levels), strict=True):
        between = np.arange(days[begin - 1], days[begin] + 1)
        too_bright: Mask = share[between] > AGREEING * min(old, new)
        too_bright[0 if new < old else -1] = True
        since.append(int(between[too_bright][-1] + 1 if new < old else between[too_bright][0]))
    ends = [*since[1:], len(even)]
    full = max(level for level, end in zip(levels, ends, strict=True) if end > len(even) - FULL_SIZE_DAYS)
    dates = [date.min, *(first_date + timedelta(days=day) for day in since[1:])]
    shares = [
        1 if 1 / AGREEING < level / full < AGREEING else float(f"{level / full:.2g}") for level in levels
    ]
    return tuple(SizeChange(since=on, share=part) for on, part in zip(dates, shares, strict=True))
