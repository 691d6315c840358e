"""Runs of samples at one power: an inverter's limit, curtailment, or a logger that repeats itself."""

import numpy as np

from clearcast.plant.samples import MeterSamples, first_of_run
from clearcast.tables import Floats, Ints, Mask
from clearcast.times import HOUR_S

SAME = 1e-6  # Values that differ by less, relatively, are one number in single precision.
LEVEL = 0.004  # From one sample to the next, a controller holds a plant within this share of its setpoint.
LEAST_S, LEAST_SAMPLES = 1.5 * HOUR_S, 3  # Shorter runs occur by chance, and at the top of a clear day.
COARSE = 20  # Steps of a meter's resolution. Smaller values repeat by rounding.


def level_runs(samples: MeterSamples, tolerance: float) -> tuple[Ints, Mask]:
    """The first sample of each one's run at a steady positive power, and whether it is long by then."""
    power_kw = samples.power_kw
    steady = np.abs(np.diff(power_kw, prepend=np.nan)) <= tolerance * power_kw
    first = first_of_run(steady & (power_kw > 0) & samples.follows())
    long = np.arange(len(first)) - first + 1 >= LEAST_SAMPLES
    long &= samples.end_s - samples.start_s[first] >= LEAST_S
    return first, long & (np.abs(power_kw - power_kw[first]) <= 2 * tolerance * power_kw)


def in_long_run(samples: MeterSamples, tolerance: float) -> Mask:
    """With hindsight: all samples of the runs that become long."""
    first, long = level_runs(samples, tolerance)
    return np.asarray(np.bincount(first[long], minlength=len(first))[first] > 0)


def resolution_kw(power_kw: Floats) -> float:
    """The step between the values of a meter that rounds coarsely, or 0."""
    positive = power_kw[power_kw > 0]
    values = np.unique(positive.astype(np.float32))
    if not 2 < len(values) < len(positive) / 2:
        return 0.0
    return float(np.median(np.diff(values)))
