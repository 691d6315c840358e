"""A plant that grew, or ran with some of its inverters out: steps in the height of its clear days."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

import numpy as np
import pandas as pd

from clearcast.plant import even
from clearcast.plant.hours import Hours, unclipped_kw
from clearcast.plant.model import PlantModel, SizeChange
from clearcast.tables import Floats, Ints, Mask, ratio

STEP = 1.35  # Soiling, temperature and haze move the clear days by less, from one to the next.
AGREEING = 1.1  # Clear days of one size lie within this factor.
RECENT_CLEAR_DAYS = 5
SMALLER_DAYS = 4  # The smaller size must show on that many.
REPEAT_DAYS = 45  # Long enough for those in a dull season.
PROOF = 1.2  # More than `even.blame` asks of one day, since years of days get the chance.
TOP_QUANTILE, HAZE = 0.95, 1.06  # Of the smooth days, and how far below them a clear day can lie.
FULL_SIZE_DAYS = 180  # A plant that has been smaller for this long is no longer expected to recover.


def with_sky(plant: PlantModel, hours: Hours) -> PlantModel:
    """With what the plant's dull days look like."""
    days = _heights(hours, plant)
    smooth = ~np.isnan(_heights(hours, plant, even.RAGGED_SCATTER).height)
    sky = {"ragged_sky": even.has_ragged_sky(days, smooth), "usual_overcast": even.usual_overcast(days)}
    return plant.model_copy(update=sky)


def hazy_days(plant: PlantModel, hours: Hours) -> Mask:
    """Where even the dull days are smooth, a steady day need not be clear: all but the highest are hazy."""
    days = _heights(hours, plant, even.RAGGED_SCATTER)
    dull, smooth = even.is_dull(days.share), ~np.isnan(days.height)
    if np.sum(dull & smooth) <= np.sum(dull & ~smooth):
        return np.zeros(len(dull), bool)
    return np.asarray(HAZE * days.share < np.quantile(days.share[smooth], TOP_QUANTILE, method="higher"))


def size_changes(
    first_date: date, hours: Hours, plant: PlantModel, index_of: Callable[[Ints], pd.DataFrame]
) -> tuple[SizeChange, ...]:
    """Only even days that the sky does not explain count as clear ones.

    `index_of` gives `weather.day_index` of days that are counted from `first_date`.
    """
    days = _heights(hours, plant)
    if np.isnan(days.height).all():
        return ()
    low = np.flatnonzero(STEP * days.height < np.nanmax(days.height))
    height, blames = days.height[low], np.zeros(len(days.height))

    def steps(blame: Floats) -> tuple[SizeChange, ...]:
        blames[low] = blame
        around = (even.repeated_blame(days, blames, low, height, way * REPEAT_DAYS) for way in (-1, 1))
        clear = days.height.copy()
        clear[low[(blame == 0) | (blame + sum(around) < PROOF)]] = np.nan
        return _steps(first_date, clear, days.share)

    if not steps(np.ones(len(low))):  # Spares most plants the look at their weather.
        return ()
    sensed, guided = index_of(low)[["sensed", "guided"]].to_numpy().T
    usual = np.asarray(even.same_height(height[:, None], np.array(plant.usual_overcast)).any(axis=1))
    return steps(even.blame(height / np.nanmax(days.height), sensed, guided, plant.ragged_sky, usual))


def _heights(hours: Hours, plant: PlantModel, scatter: float = even.EVEN_SCATTER) -> even.Heights:
    clear_kw = unclipped_kw(plant, hours.light)
    counted = (hours.light.cos_zenith > even.EVEN_COS_ZENITH) & ~hours.held
    counted &= clear_kw > even.EVEN_POWER * plant.capacity_kw
    height = np.full(hours.day[-1] + 1, np.nan)
    height[hours.day] = even.even_share(hours.power_kw / clear_kw, counted.astype(float), hours.day, scatter)
    share = ratio(hours.by_day(hours.power_kw), hours.by_day(clear_kw))
    return even.Heights(np.arange(len(height)), height, share)


def _steps(first_date: date, clear: Floats, share: Floats) -> tuple[SizeChange, ...]:
    """Both arrays have a value for each day from `first_date`: its height if it was clear, and its share."""
    days = np.flatnonzero(~np.isnan(clear))
    heights = clear[days].tolist()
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
    ends = [*since[1:], len(clear)]
    full = max(level for level, end in zip(levels, ends, strict=True) if end > len(clear) - FULL_SIZE_DAYS)
    dates = [date.min, *(first_date + timedelta(days=day) for day in since[1:])]
    shares = [
        1 if 1 / AGREEING < level / full < AGREEING else float(f"{level / full:.2g}") for level in levels
    ]
    return tuple(SizeChange(since=on, share=part) for on, part in zip(dates, shares, strict=True))
