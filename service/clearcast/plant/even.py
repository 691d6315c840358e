"""Days with the clear day's curve at another height, and whether that is the plant or the sky.

Inverters that are out give such days, and so does an even overcast. The inverters repeat one share from day
to day, with no brighter day between, and they contradict a bright sensor or guidance. Weather does neither.
"""

from typing import NamedTuple

import numpy as np

from clearcast.plant.samples import first_of_run, sum_so_far
from clearcast.tables import Floats, Ints, Mask, ratio

EVEN_COS_ZENITH = 0.25  # 15°. Lower, the model's own error would hide the curve's shape.
EVEN_POWER = 0.25  # Of the capacity, on a clear day. With less, the sun only grazes the modules.
EVEN_HOURS = 5
ROUNDING = 0.01  # Running sums must give the same answer whatever came before in the batch.
MOST_SHARE = 1e4  # Keeps a spike from costing those sums their precision.
EVEN_SCATTER, RAGGED_SCATTER = 0.04, 0.15  # Of the share of the clear day, relative to its mean.
DULL_SHARES = (0.2, 0.7)  # Of the clear day. Above them lies haze, and below them snow.

SAME_HEIGHT = 1.04  # Clear days of one week lie within this factor,
BRIGHTER = 1.15  # and no day of that plant yields this much more.
SENSED_BRIGHT_INDEX = 0.8  # Under a sky as bright, a whole plant has no dull day.
GUIDED_BRIGHT_INDEX = 0.85  # Guidance above it speaks of a clear day.
GUIDANCE_AGREES = 1.35  # Guidance within this factor of the meter has foreseen the overcast.

# How many days of one height it takes to blame the plant. Chance gives four about once in thirty years.
DAYS_UNWITNESSED, DAYS_AGAINST_GUIDANCE = 4, 3
DAYS_UNDER_RAGGED_SKY = 2  # Where dull days are seldom even. Against guidance, one then does.

LEAST_RAGGED_DAYS = 10
USUAL_SPELLS, USUAL_SHARE = 3, 0.08  # A height that comes and goes so often, on such a share of the days.


class Heights(NamedTuple):
    """Days in order. Heights and shares are of the clear day."""

    number: Ints  # Counts the days, with a far larger step between stations.
    height: Floats  # NaN unless the day was even.
    share: Floats  # Of the energy.


def even_share(share: Floats, hours: Floats, day: Ints, scatter: float = EVEN_SCATTER) -> Floats:
    """The day's share of the clear curve up to each sample, if it has been even for hours; otherwise NaN.

    Samples with no `hours` do not count.
    """
    first = first_of_run(np.diff(day, prepend=-1) == 0)
    share = np.where(hours > 0, share, 0).clip(0, MOST_SHARE)
    total = sum_so_far(hours, first)
    mean = ratio(sum_so_far(share * hours, first), total)
    variance = ratio(sum_so_far(share**2 * hours, first), total) - mean**2
    even = (total > EVEN_HOURS - ROUNDING) & (variance < (scatter * mean) ** 2) & (mean > 1 / MOST_SHARE)
    return np.where(even, mean, np.nan)


def is_dull(share: Floats) -> Mask:
    lowest, highest = DULL_SHARES
    return (share > lowest) & (share < highest)


def same_height(one: Floats, other: Floats) -> Mask:
    return (one < SAME_HEIGHT * other) & (other < SAME_HEIGHT * one)


def blame(height: Floats, sensed: Floats, guided: Floats, ragged: Mask | bool, usual: Mask) -> Floats:
    """How much each even, dull day speaks against the plant, where 1 is proof.

    `sensed` and `guided` are the day's index by the sensor and the guidance, or NaN. `ragged` says that the
    site's dull days are seldom even, and `usual` that its overcast often has this very height.
    """
    unwitnessed = np.where(ragged, 1 / DAYS_UNDER_RAGGED_SKY, 1 / DAYS_UNWITNESSED)
    against_guidance = np.where(ragged, 1, 1 / DAYS_AGAINST_GUIDANCE)
    return np.select(
        [~np.isnan(sensed), usual | (guided < GUIDANCE_AGREES * height), guided > GUIDED_BRIGHT_INDEX],
        [sensed > SENSED_BRIGHT_INDEX, 0, against_guidance],
        unwitnessed,
    )


def repeated_blame(days: Heights, blames: Floats, day: Ints, height: Floats, reach: int) -> Floats:
    """For each `day`, the `blames` of those that have its `height`, up to the nearest brighter one.

    It looks `reach` days ahead, or back if that is negative. Arrays inside are by (day, distance).
    """
    other = day[:, None] + np.sign(reach) * np.arange(1, abs(reach) + 1)
    near = (other >= 0) & (other < len(days.number))
    other = other * near
    near &= np.abs(days.number[other] - days.number[day, None]) <= abs(reach)
    near &= ~np.logical_or.accumulate(days.share[other] > BRIGHTER * height[:, None], axis=1)
    return np.asarray(
        np.sum(blames[other] * (near & same_height(days.height[other], height[:, None])), axis=1)
    )


def has_ragged_sky(days: Heights, smooth: Mask) -> bool:
    """Whether most of a plant's dull days are far from even. `smooth` are those that are not."""
    dull = is_dull(days.share)
    return int(np.sum(dull & ~smooth)) >= max(LEAST_RAGGED_DAYS, int(np.sum(dull & smooth)))


def usual_overcast(days: Heights) -> tuple[float, ...]:
    """The dull heights that keep coming and going, as under a layer of stratus. Inverters do not."""
    found: list[float] = []
    brighter_days = np.cumsum(days.share > DULL_SHARES[1])
    for height in np.unique(days.height[is_dull(days.height)].round(2)):
        spells = np.bincount(brighter_days[same_height(days.height, height)], minlength=1)
        outside_longest = spells.sum() - spells.max()
        if np.count_nonzero(spells) >= USUAL_SPELLS and outside_longest >= USUAL_SHARE * len(days.share):
            found.append(float(height))
    return tuple(found)
