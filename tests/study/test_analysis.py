import numpy as np
import pandas as pd
import pytest

from clearcast.study.analysis import TooLittleHistory, analyse, mutual_information, spectrum

DAYS = 3650


def noise(beta, seed=0):
    random = np.random.default_rng(seed)
    amplitude = np.fft.rfftfreq(DAYS).clip(1 / 365) ** (-beta / 2)
    series = np.fft.irfft(np.fft.rfft(random.normal(size=DAYS)) * amplitude)
    return 0.7 + 0.1 * series / series.std()


def dated(index):
    return pd.Series(index, pd.date_range("1970-01-01", periods=len(index)))


def with_gaps(series):
    """A polar night each year, and a fifth of the other days."""
    gone = (np.arange(DAYS) % 365 > 300) | (np.random.default_rng(1).random(DAYS) < 0.2)
    return np.where(gone, np.nan, series)


@pytest.mark.parametrize("beta", [0, 0.6, 1.2])
@pytest.mark.parametrize("spoil", [np.asarray, with_gaps])
def test_the_spectrum_recovers_a_planted_slope(beta, spoil):
    assert spectrum(spoil(noise(beta))).beta == pytest.approx(beta, abs=0.12)


def test_gaps_do_not_move_a_cycle():
    found = spectrum(with_gaps(noise(0) + 0.2 * np.sin(np.arange(DAYS) * 2 * np.pi / 14)))
    assert 1 / found.cycles_per_day[found.power.argmax()] == pytest.approx(14, rel=0.1)


def test_information_finds_a_link_that_correlation_misses_at_its_own_lag():
    series = np.random.default_rng(0).uniform(-1, 1, (DAYS // 10, 2, 5))
    series[:, 1] = 2 * np.abs(series[:, 0]) - 1
    found = mutual_information(with_gaps(series.ravel()))
    assert found.shares[0] == 1
    assert found.shares[1:].argmax() + 1 == 5
    assert found.shares[5] > 10 * found.chance


def test_gaps_add_no_information():
    found = mutual_information(with_gaps(noise(0)))
    assert np.mean(found.shares[1:] < found.chance) > 0.8


def test_a_missing_month_has_no_mean_and_lowers_none():
    index = noise(0)[:365]
    index[31:59] = np.nan
    found = analyse(dated(index))
    assert np.isnan(found.seasonal[2]) and len(found.monthly) == 11
    assert found.seasonal[3] == pytest.approx(index[59:90].mean())
    assert np.trapezoid(found.density, found.density.index) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("index", "reason"),
    [
        (noise(0)[:89], "89 days have an index"),
        (np.full(200, 0.7), "the same on every day"),
        (np.where(np.arange(DAYS) % 2, np.nan, noise(0)), "follow one another"),
    ],
)
def test_a_series_that_supports_no_analysis_is_refused_with_the_reason(index, reason):
    with pytest.raises(TooLittleHistory, match=reason):
        analyse(dated(index))
