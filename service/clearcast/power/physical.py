"""The sky stage's GHI quantiles through the plant's physical model."""

from statistics import NormalDist

import numpy as np

from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.plant import ac_power_kw
from clearcast.power.inputs import Inputs
from clearcast.tables import Floats, per_row, ratio

# Standard deviations of a plant's output about its model's, as shares. Stated sizes are often a third off.
UNSEEN_PLANT_SPREAD, KNOWN_PLANT_SPREAD = 0.3, 0.06
_SCORE = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_MEDIAN = len(LEVELS) // 2


def physical_kw(inputs: Inputs, ghi: IntervalForecast) -> Floats:
    """By (sunlit quarter-hour, level). With a meter, at the recent level, and widened for not knowing it."""
    target, day = inputs.target, inputs.target.day
    first_interval = np.searchsorted(ghi.intervals["request"].to_numpy(), target.days["request"].to_numpy())
    interval = (
        first_interval[day]
        + target.quarters["quarter"].to_numpy() // target.days["interval_quarters"].to_numpy()[day]
    )
    along_clear_sky = np.nan_to_num(
        ratio(target["ghi_clear_w_m2"], ghi.intervals["clear"].to_numpy()[interval])
    )
    ghi_w_m2 = ghi.quantiles.to_numpy()[interval] * along_clear_sky[:, None]
    # An array that faces away from the sun gains from thin cloud, so the order may change.
    power_kw = np.sort(ac_power_kw(inputs.plants, target.quarters, ghi_w_m2, target["temp_c"]), axis=1)

    spread = KNOWN_PLANT_SPREAD + (UNSEEN_PLANT_SPREAD - KNOWN_PLANT_SPREAD) / (1 + days_seen(inputs))
    spread *= target.days["metered"].to_numpy()
    return _widened(power_kw * target.days["level"].to_numpy()[day, None], spread[day])


def days_seen(inputs: Inputs) -> Floats:
    """For each request, how many days the meter has shown: lately, or when the plant was last learnt."""
    days = inputs.target.days
    learnt = per_row(days, inputs.plants, lambda plant: plant.days_learnt)
    return np.maximum(days["metered_days"].to_numpy(), learnt)


def _widened(quantiles: Floats, spread: Floats) -> Floats:
    """Roughly the quantiles after an independent error of that relative size: distances add in quadrature."""
    median = quantiles[:, [_MEDIAN]]
    error = median * spread[:, None] * _SCORE
    return np.sort(median + np.sign(_SCORE) * np.hypot(quantiles - median, error), axis=1)
