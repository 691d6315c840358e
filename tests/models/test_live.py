import numpy as np
import pytest

from clearcast.models import blend, correction, hmm, site
from clearcast.models.correction import Correction
from clearcast.models.distribution import KNOTS, IndexDistribution
from clearcast.models.intervals import LEVELS
from clearcast.times.columns import as_dates

FIRST = np.zeros(1, int)


def flat(days=1):
    return IndexDistribution(KNOTS.clip(max=1)[None].repeat(days, axis=0))


def test_probabilities_and_quantiles_come_from_one_distribution():
    assert flat().probabilities((0.62, 0.81))[0] == pytest.approx([0.62, 0.19, 0.19])
    assert flat().quantiles([0.1, 0.5, 0.9])[0] == pytest.approx([0.1, 0.5, 0.9])


def chance_of_clear(regimes, target, gap, recent):
    belief = hmm.filtered([regimes], FIRST, as_dates(np.array([target])), np.array([gap]), np.array([recent]))
    return belief.distribution().probabilities((0.7,))[0, 1]


def test_the_hmm_learns_how_long_spells_last_and_steps_over_gaps():
    random = np.random.default_rng(0)
    index = np.where((random.random(1000) < 0.1).cumsum() % 2, 1.0, 0.3) + random.normal(0, 0.04, 1000)
    regimes = hmm.fit(as_dates(np.arange(1000)), index, hmm.START, 10)
    assert chance_of_clear(regimes, 1000, 1, [1.0] * 8) == pytest.approx(0.9, abs=0.06)
    assert chance_of_clear(regimes, 1000, 30, [1.0] * 8) == pytest.approx(0.5, abs=0.2)
    stepped = chance_of_clear(regimes, 1000, 1, [np.nan, np.nan, *[1.0] * 6])
    assert stepped == pytest.approx(chance_of_clear(regimes, 1000, 3, [1.0] * 8), abs=0.002)


def test_the_hmm_learns_a_wet_season():
    days, random = np.arange(1096), np.random.default_rng(0)
    wet = random.random(1096) < np.where(days % 365 < 180, 0.8, 0.15)
    regimes = hmm.fit(as_dates(days), np.where(wet, 0.3, 1.0) + random.normal(0, 0.04, 1096), hmm.START, 10)
    assert chance_of_clear(regimes, 90, 1, [1.0] * 8) + 0.3 < chance_of_clear(regimes, 270, 1, [1.0] * 8)


def test_the_correction_finds_a_signal_that_the_pretrained_model_lacks_and_ignores_noise():
    random = np.random.default_rng(0)
    features = {"signal": random.normal(size=1000), "noise": random.normal(size=1000)}
    index = (0.5 + 0.2 * features["signal"] + random.normal(0, 0.1, 1000)).clip(0.01, 0.99)
    fitted = correction.fit(flat(1000), index, features, Correction(weights={}))
    assert fitted.weights["signal"] > 0.3 and abs(fitted.weights["noise"]) < 0.03 and fitted.spread < 0.7
    shifted = correction.apply([fitted], FIRST, flat(), {"signal": np.ones(1), "noise": np.ones(1)})
    assert shifted.quantiles([0.5])[0, 0] > 0.6


@pytest.mark.parametrize(("days", "low", "high"), [(1, 0.1, 0.2), (300, 0.9, 1)])
def test_weights_move_from_the_starting_ones_to_the_better_member(days, low, high):
    index = np.random.default_rng(0).random(days)
    members = {"vague": flat(days), "sharp": IndexDistribution.certain(index)}
    weights = blend.weigh(members, index, {"vague": 0.9, "sharp": 0.1})
    assert low < weights["sharp"] <= high and sum(weights.values()) == pytest.approx(1)


def test_recalibrating_a_normal_forecast_shifts_and_widens_it():
    standard = site.NORMAL_SCORES[None] + 10
    assert site.normal_scores(standard, np.array([11.0])) == pytest.approx([1])
    moved = site.recalibrated(standard, np.array([1.0]), np.array([2.0]))
    assert moved.shape == (1, len(LEVELS)) and moved == pytest.approx(11 + 2 * site.NORMAL_SCORES[None])
