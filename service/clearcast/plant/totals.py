"""A plant's model from daily totals, which show its size and, over the seasons, its tilt."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant.level import clear_day_index
from clearcast.plant.model import PlantModel
from clearcast.plant.physics import light_on, power_in
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import Floats, Ints, sum_by
from clearcast.times import DAY_S, QUARTER_S
from clearcast.times.columns import day_numbers

ENVELOPE_QUANTILE = 0.9  # One day in ten is clear in nearly every climate.
CLEAR_WITHIN = 0.05  # Of the envelope.
LEAST_DAYS = 14  # Fewer may all have been dull.
SEASONS_DAYS = 150  # Over a shorter span, a tilt cannot be told from the weather's own season.
TILTS_DEG = (0, 10, 20, 30, 40, 50, 60)
TILT_GAIN = 0.95  # Another tilt must leave less than this share of the guess's misfit.
SPIKE_FACTOR = 1.5  # Of the envelope. A total counts as no higher.
SKY_STEP_DAYS = 7  # A clear day's energy is as good as linear over a week.
MOST_CLIPPED = 0.2  # Of the energy of clear days, even at twice as much DC as AC.
CLIPPING_ROUNDS = 3
LEAST_SUN = 0.15  # Of the sunniest season's clear day. Darker days are shade and snow.


def learn_from_totals(
    records: Records, station: Station, totals: pd.DataFrame, guess: PlantModel
) -> PlantModel:
    """The plant whose clear days are the upper envelope of the totals, by quantile regression."""
    mean_kw, number = totals[POWER].to_numpy(float), day_numbers(totals["date"])
    guess = guess.model_copy(update={"days_learnt": len(totals)})
    candidates = [guess]
    if len(guess.arrays) == 1 and not guess.arrays[0].tracker and np.ptp(number) >= SEASONS_DAYS:
        tilted = (guess.arrays[0].model_copy(update={"tilt": tilt}) for tilt in TILTS_DEG)
        candidates += [guess.model_copy(update={"arrays": (array,)}) for array in tilted]

    nodes = np.unique([*range(0, len(totals), SKY_STEP_DAYS), *_around_gaps(number), len(totals) - 1])
    sky = clear_sky_quarters({station.id: station}, totals.iloc[nodes])
    sky = sky[sky["ghi_clear_w_m2"] > 0]
    if sky.empty:
        return guess
    only = np.zeros(len(sky), int)
    light = light_on([guess], only, sky, sky["ghi_clear_w_m2"].to_numpy())

    def clear_mean_kw(plant: PlantModel) -> Floats:
        at_nodes = sum_by(sky["day"].to_numpy(), power_in(light, [plant], only), len(nodes))
        return np.asarray(np.interp(number, number[nodes], at_nodes) * QUARTER_S / DAY_S)

    clear_kw = np.array([clear_mean_kw(plant.unlimited()) for plant in candidates])  # By (candidate, day).
    sunny = clear_kw[0] > LEAST_SUN * clear_kw[0].max()
    if not sunny.any():
        return guess
    share = mean_kw[sunny] / clear_kw[:, sunny]
    sizes = np.quantile(share, ENVELOPE_QUANTILE, axis=1, method="nearest")
    above = np.minimum(share / sizes[:, None], SPIKE_FACTOR) - 1
    misfit = np.mean(np.maximum(ENVELOPE_QUANTILE * above, (ENVELOPE_QUANTILE - 1) * above), axis=1)
    misfit[0] *= TILT_GAIN
    best = int(misfit.argmin())
    clear_days = totals[sunny][(np.abs(above[best]) < CLEAR_WITHIN) & (len(totals) >= LEAST_DAYS)]
    plant = candidates[best].resized(sizes[best] / clear_day_index(records, clear_days))
    return _within_limits(plant, clear_mean_kw).model_copy(update={"clear_days": len(clear_days)})


def _around_gaps(number: Ints) -> list[int]:
    before = np.flatnonzero(np.diff(number) > SKY_STEP_DAYS)
    return [*before, *(before + 1)]


def _within_limits(plant: PlantModel, clear_mean_kw: Callable[[PlantModel], Floats]) -> PlantModel:
    """Totals do not show clipping. Make up for what the stated limits cut, or drop them if they cannot be."""
    wanted = clear_mean_kw(plant.unlimited()).sum()
    if clear_mean_kw(plant).sum() < (1 - MOST_CLIPPED) * wanted or (plant.ac_limit_kw or 0) > 2 * plant.kwp:
        return plant.unlimited()
    for _ in range(CLIPPING_ROUNDS):
        plant = plant.resized(wanted / clear_mean_kw(plant).sum())
    return plant
