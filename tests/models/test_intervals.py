import numpy as np
import pandas as pd
import pytest

from clearcast.models.intervals import LEVELS, IntervalForecast


def forecast(*rows):
    return IntervalForecast(pd.DataFrame({"request": range(len(rows))}), pd.DataFrame(rows, columns=LEVELS))


def test_quantiles_between_the_levels_are_linear_and_stop_at_the_outermost():
    assert forecast(100 * LEVELS).at([0.001, 0.33, 0.999]).iloc[0].tolist() == pytest.approx([1, 33, 99])


def test_a_quantile_on_a_limit_is_exactly_the_limit():
    assert (forecast(np.full(len(LEVELS), 0.7)).at(np.arange(1, 100) / 100) == 0.7).all(axis=None)


def test_the_level_of_a_value_undoes_the_quantile():
    levels = forecast(*[100 * LEVELS] * 4).level_of(pd.Series([33, -5, 500, np.nan]))
    assert levels.tolist() == pytest.approx([0.33, 0.01, 0.99, np.nan], nan_ok=True)


def test_a_value_that_many_levels_share_gets_the_middle_one():
    assert forecast(np.minimum(LEVELS, 0.5)).level_of(pd.Series([0.5])).item() == pytest.approx(0.745)
