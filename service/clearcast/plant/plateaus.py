"""Samples at one power: an inverter's limit, curtailment, rounding, or a logger that repeats itself."""

import numpy as np

from clearcast.plant.samples import MeterSamples, first_of_run
from clearcast.tables import Floats, Ints, Mask
from clearcast.times import DAY_S, HOUR_S

SAME = 1e-6  # Values that differ by less, relatively, are one number in single precision.
LEVEL = 0.006  # From one sample to the next, a controller holds a plant within this share of its setpoint.
LEAST_S, LEAST_SAMPLES = 1.5 * HOUR_S, 3  # Shorter runs occur by chance, and at the top of a clear day.
COARSE = 20  # Steps of a meter's resolution. Smaller values repeat by rounding.

TOP_QUANTILE = 0.98  # Of the days' peaks. The rest may be spikes.
AT_LIMIT = 0.02  # Power within this share of an AC limit is clipped.
# Time at the top, over the time in a band twice as wide below it. The crest of a clear day alone gives 1.4.
PILED_UP, BANDS_BELOW = 2.0, 2
LIMIT_DAYS, CREST_S = 3, 2 * HOUR_S  # So many days must stay at the top for longer than a clear day's crest.
LONGEST_CLIPPING_S = 14 * HOUR_S  # A tracker's in summer. Longer is a stuck logger.
# A lower level is no longer curtailment after that many days, if it is high enough to be an export limit.
NEW_LIMIT_DAYS, LOWEST_NEW_LIMIT = 60, 0.6


def level_runs(samples: MeterSamples, tolerance: float) -> tuple[Ints, Mask]:
    """The first sample of each one's run at a steady positive power, and whether it is long by then."""
    power_kw = samples.power_kw
    steady = np.abs(np.diff(power_kw, prepend=np.nan)) <= tolerance * power_kw
    first = first_of_run(steady & (power_kw > 0) & samples.follows())
    long = np.arange(len(first)) - first + 1 >= LEAST_SAMPLES
    long &= samples.end_s - samples.start_s[first] >= LEAST_S
    return first, long & (np.abs(power_kw - power_kw[first]) <= 2 * tolerance * power_kw)


def in_long_run(samples: MeterSamples, least_s: float = LEAST_S) -> Mask:
    """With hindsight: all samples of the runs in which one value is held for that long."""
    first, long = level_runs(samples, SAME)
    long &= samples.end_s - samples.start_s[first] >= least_s
    return np.asarray(np.bincount(first[long], minlength=len(first))[first] > 0)


def resolution_kw(power_kw: Floats) -> float:
    """The step between the values of a meter that rounds coarsely, or 0."""
    positive = power_kw[power_kw > 0]
    values = np.unique(positive.astype(np.float32))
    if not 2 < len(values) < len(positive) / 2:
        return 0.0
    return float(np.median(np.diff(values)))


def top_kw(peaks_kw: Floats) -> float:
    """The highest of some days' peaks, but for spikes."""
    return float(np.quantile(peaks_kw[peaks_kw > 0], TOP_QUANTILE, method="nearest"))


def ac_limit_kw(samples: MeterSamples, step_kw: float) -> float | None:
    """The power at which the samples pile up, with next to none above it. `step_kw` is their resolution."""
    stuck = in_long_run(samples, LONGEST_CLIPPING_S)
    recent = samples.end_s > samples.end_s[-1] - NEW_LIMIT_DAYS * DAY_S
    new_kw = _pile_kw(samples, ~stuck & recent, step_kw)
    if new_kw and new_kw > LOWEST_NEW_LIMIT * top_kw(samples.peaks_kw()):
        return new_kw
    return _pile_kw(samples, ~stuck, step_kw)


def _pile_kw(samples: MeterSamples, counted: Mask, step_kw: float) -> float | None:
    power_kw = np.where(counted, samples.power_kw, np.nan)
    if not (power_kw > 0).any():
        return None
    highest_kw = top_kw(samples._replace(power_kw=power_kw).peaks_kw())
    bands_below = (highest_kw - power_kw) / max(AT_LIMIT * highest_kw, step_kw)
    at_top, below = np.abs(bands_below) < 1, (bands_below >= 1) & (bands_below < 1 + BANDS_BELOW)
    seconds = samples.end_s - samples.start_s
    long_days = np.sum(np.bincount(samples.day[at_top], seconds[at_top]) > CREST_S)
    if long_days < LIMIT_DAYS or seconds[at_top].sum() < PILED_UP * seconds[below].sum():
        return None
    return float(np.median(power_kw[at_top]))
