import numpy as np

from clearcast.series.classes import balanced_classes, classify
from tests.quality.planted import weather


def test_a_value_on_a_threshold_belongs_to_the_upper_class():
    assert classify(np.array([0.5999, 0.6, 0.8, 1.3, np.nan]), (0.6, 0.8)).tolist() == [1, 2, 3, 3, 0]


def test_balanced_classes_are_of_equal_size():
    index = np.random.default_rng(0).uniform(0.1, 1.1, 600)
    assert np.ptp(np.bincount(classify(index, balanced_classes(index).three))[1:]) <= 6


def test_classes_are_not_balanced_on_less_than_a_season_of_good_days():
    assert balanced_classes(np.append(weather(50), np.full(100, np.nan))) is None


def test_identical_days_still_give_rising_thresholds():
    low, high = balanced_classes(np.ones(100)).three
    assert low < high
