"""The sky stage's GHI quantiles through the plant's physical model."""

import numpy as np

from clearcast.models.intervals import IntervalForecast
from clearcast.plant import ac_power_kw
from clearcast.plant.history import working_shares
from clearcast.power.correction import NORMAL_SCORES, P50
from clearcast.power.inputs import Inputs
from clearcast.tables import Floats, per_row, ratio

# Standard deviations of a plant's output about its model's, as shares. Stated sizes are often a third off.
UNSEEN_PLANT_SPREAD, KNOWN_PLANT_SPREAD = 0.3, 0.06


def physical_kw(inputs: Inputs, ghi: IntervalForecast) -> Floats:
    """By (sunlit quarter-hour, level). With a meter, at the recent level, and widened for not knowing it."""
    target, days, day = inputs.target, inputs.target.days, inputs.target.day
    first_interval = np.searchsorted(ghi.intervals["request"].to_numpy(), days["request"].to_numpy())
    position = target.quarters["quarter"].to_numpy() // days["interval_quarters"].to_numpy()[day]
    interval = first_interval[day] + position
    along_clear_sky = ratio(target["ghi_clear_w_m2"], ghi.intervals["clear"].to_numpy()[interval])
    ghi_w_m2 = ghi.quantiles.to_numpy()[interval] * along_clear_sky[:, None]
    temp_c = np.where(np.isnan(target["temp_c"]), days["air_c"].to_numpy()[day], target["temp_c"])
    # An array that faces away from the sun gains from thin cloud, so the order may change.
    power_kw = np.sort(ac_power_kw(inputs.plants, target.quarters, ghi_w_m2, temp_c), axis=1)

    spread = KNOWN_PLANT_SPREAD + (UNSEEN_PLANT_SPREAD - KNOWN_PLANT_SPREAD) / (1 + days_seen(inputs))
    spread *= days["metered"].to_numpy()
    return _widened(power_kw * _level_beyond_ghi(inputs)[day, None], spread[day])


def _level_beyond_ghi(inputs: Inputs) -> Floats:
    """Without a sensor, the GHI comes from the meter, so it has all but the learnt changes of size in it."""
    days = inputs.target.days
    learnt = per_row(days, inputs.plants, lambda plant: plant.days_learnt > 0)
    return np.where(learnt & ~days["sensed"], working_shares(inputs.plants, days), days["level"])


def days_seen(inputs: Inputs) -> Floats:
    """For each request, how many days the meter has shown: lately, or when the plant was last learnt."""
    days = inputs.target.days
    learnt = per_row(days, inputs.plants, lambda plant: plant.days_learnt)
    return np.asarray(np.maximum(days["metered_days"].to_numpy(), learnt))


def _widened(quantiles: Floats, spread: Floats) -> Floats:
    """Roughly the quantiles after an independent error of that relative size: distances add in quadrature."""
    median = quantiles[:, [P50]]
    error = median * spread[:, None] * NORMAL_SCORES
    return np.sort(median + np.sign(NORMAL_SCORES) * np.hypot(quantiles - median, error), axis=1)
