"""The faults that a meter's own samples show.

Each check gives, for every sample, the Unix time from which it is known to have that fault, or `NEVER_S`. No
check looks beyond the sample's day, and later samples never take a finding back.
"""

from typing import NamedTuple

import numpy as np

from clearcast.plant import plateaus
from clearcast.plant.samples import NEVER_S, MeterSamples, first_of_run, shown_at, sum_so_far
from clearcast.quality.stuck import STUCK_DAYS
from clearcast.tables import Floats, Ints, Mask
from clearcast.times import HOUR_S

# Shares of the plant's capacity.
IDLE = 0.001  # Less is no production.
NIGHT_NOISE = 0.02  # A transformer's or a meter's own reading in the dark stays below this.
DIM = 0.05  # While a clear day gives less, a plant may not be running yet.
LEAST_SETPOINT = 0.05  # Operators switch a plant off rather than hold it lower.
MOST_DRAWN = 0.1  # A plant at rest draws less.
MOST_GIVEN = 1.5  # Cold air and the edges of clouds lift a plant by less, even for a quarter-hour.

DARK_COS_ZENITH = -0.1  # The end of civil twilight, 6° below the horizon.
CLIPPING = 0.95  # Of the highest power that the plant is known to reach. Inverters give less when hot.
CLEAR_CHANGE = 0.06  # A plateau is not the sky's if the clear day moves by this share of it meanwhile.
STUCK_S = 2 * HOUR_S  # Steady overcast can repeat a value for less,
ROUNDED_S = 6 * HOUR_S  # or a coarsely rounded one for less than this.
WHOLE_DAY_S = 20 * HOUR_S  # An idle meter's reading changes at dawn.
ABOVE_CLEAR = 1.1  # A curtailed plant leaves its setpoint once the clear day is that far below it.
BEYOND_CLEAR = 2  # A held value this many times the clear day's has outlasted the sun.

# No cloud brings a plant to a standstill under this much clear sky, nor for this much clear-sky energy.
STANDSTILL_W_M2, STANDSTILL_WH_M2 = 450, 500
TRIP_SHARE, TRIP_W_M2 = 0.3, 150  # Nor does it, under this much, from that share of a clear day at once.

DARKEST_SHARE = 0.05  # Of the clear day, under nearly any overcast.


class Expected(NamedTuple):
    """What the sun and the plant's model say of each sample."""

    clear_kw: Floats
    ghi_clear_w_m2: Floats
    cos_zenith: Floats
    hour_angle_rad: Floats
    capacity_kw: Floats
    top_kw: Floats  # Its AC limit, or else the most that it has shown.
    highest_kw: Floats  # Its capacity with all of it at work, or the most that it has shown.
    resolution_kw: Floats
    seen_clear: Mask


def impossible(samples: MeterSamples, expected: Expected) -> Ints:
    """Power in the dark, far more than the plant has, or far below zero."""
    power_kw, capacity_kw = samples.power_kw, expected.capacity_kw
    at_night = (
        ~samples.daily & (expected.cos_zenith < DARK_COS_ZENITH) & (power_kw > NIGHT_NOISE * capacity_kw)
    )
    most_kw = np.where(samples.daily, expected.clear_kw + NIGHT_NOISE * capacity_kw, expected.highest_kw)
    too_high = expected.seen_clear & (power_kw > MOST_GIVEN * most_kw + expected.resolution_kw)
    return np.where(at_night | too_high | (power_kw < -MOST_DRAWN * capacity_kw), samples.end_s, NEVER_S)


def stuck(samples: MeterSamples, expected: Expected) -> Ints:
    """One value for hours, other than an AC limit, a setpoint, a rounded value or an idle meter's."""
    power_kw, clear_kw, capacity_kw = samples.power_kw, expected.clear_kw, expected.capacity_kw
    first, long = plateaus.level_runs(samples, plateaus.SAME)
    held_s = samples.end_s - samples.start_s[first]

    outlasts_sun = power_kw > BEYOND_CLEAR * clear_kw + expected.resolution_kw + NIGHT_NOISE * capacity_kw
    too_low_for_setpoint = (power_kw < LEAST_SETPOINT * capacity_kw) & (clear_kw > DIM * capacity_kw)
    too_high_for_setpoint = (power_kw > ABOVE_CLEAR * clear_kw) & (power_kw > NIGHT_NOISE * capacity_kw)
    too_high_for_setpoint &= power_kw < CLIPPING * expected.top_kw
    coarse_kw = plateaus.COARSE * expected.resolution_kw
    not_by_rounding = (power_kw > coarse_kw) | (
        (held_s > ROUNDED_S) & (_clear_change_kw(expected, first) > coarse_kw)
    )
    no_setpoint = (too_low_for_setpoint | too_high_for_setpoint) & not_by_rounding & (held_s > STUCK_S)
    telling = long & (outlasts_sun | no_setpoint | (held_s >= WHOLE_DAY_S))
    return np.minimum(shown_at(telling, first, samples.end_s), _stuck_totals(samples))


def _stuck_totals(samples: MeterSamples) -> Ints:
    repeats = (np.diff(samples.power_kw) == 0) & (samples.start_s[1:] == samples.end_s[:-1])
    first = first_of_run(np.append(False, repeats) & samples.daily & (samples.power_kw > 0))
    return np.where(np.arange(len(first)) - first >= STUCK_DAYS - 1, samples.end_s, NEVER_S)


def curtailed(samples: MeterSamples, expected: Expected) -> Ints:
    """A plateau below the plant's top, while the clear day's curve is above it and moves on."""
    power_kw = samples.power_kw
    below_top = (power_kw < CLIPPING * expected.top_kw) & (power_kw >= LEAST_SETPOINT * expected.capacity_kw)
    resolved = power_kw > plateaus.COARSE * expected.resolution_kw
    first, long = plateaus.level_runs(samples, plateaus.LEVEL)
    _, exact = plateaus.level_runs(samples, plateaus.SAME)
    moved = _clear_change_kw(expected, first) > CLEAR_CHANGE * power_kw
    # Three hourly means agree by chance now and then; four do not.
    enough = np.arange(len(first)) - first >= plateaus.LEAST_SAMPLES
    telling = exact | (long & enough & moved & (power_kw < CLIPPING * expected.clear_kw))
    return shown_at(telling & below_top & resolved, first, samples.end_s)


def _clear_change_kw(expected: Expected, first: Ints) -> Floats:
    """How far the clear day's curve has gone up and down since each run began."""
    steps = np.abs(np.diff(expected.clear_kw, prepend=0))
    return sum_so_far(np.where(first == np.arange(len(first)), 0, steps), first)


def standstill(samples: MeterSamples, expected: Expected) -> Ints:
    """No power in daylight that even the darkest overcast would have turned into some."""
    power_kw, capacity_kw = samples.power_kw, expected.capacity_kw
    still = (power_kw <= IDLE * capacity_kw) & (expected.ghi_clear_w_m2 > 0)
    follows = samples.follows()
    first = first_of_run(still & np.roll(still, 1) & follows)
    hours = (samples.end_s - samples.start_s) / HOUR_S
    lost_kwh = sum_so_far(expected.clear_kw * hours * still, first)
    long = sum_so_far(expected.ghi_clear_w_m2 * hours * still, first) > STANDSTILL_WH_M2
    tripped = follows & np.roll(power_kw > TRIP_SHARE * expected.clear_kw, 1)
    tripped &= (expected.ghi_clear_w_m2 > TRIP_W_M2) & (expected.clear_kw > TRIP_SHARE * capacity_kw / 2)
    high = (expected.ghi_clear_w_m2 > STANDSTILL_W_M2) & (expected.clear_kw > TRIP_SHARE * capacity_kw)
    # A coarse counter stands still between its steps.
    countable = DARKEST_SHARE * lost_kwh > expected.resolution_kw * hours
    return shown_at(still & (long | tripped | high) & countable, first, samples.end_s)


def has_woken(samples: MeterSamples, expected: Expected) -> Mask:
    """Whether the plant has given power on the sample's day by then."""
    return sum_so_far(samples.power_kw > IDLE * expected.capacity_kw, samples.first_of_day()) > 0
