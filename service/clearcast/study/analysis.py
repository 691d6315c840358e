"""What a station's daily index is like: the analysis in section 2 of Nunnari (2018).

The series stays on its calendar, with NaN in the gaps. Whatever relates one day to another is
computed from the pairs of days that were both observed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft, signal, special, stats

from clearcast.config import Station
from clearcast.forecasting.training import with_metered_days
from clearcast.loading import read_station
from clearcast.plant import learn_plant, stated_plant
from clearcast.tables import Floats, Ints
from clearcast.times import from_unix

FEWEST_DAYS = 90
FEWEST_PAIRS = 30  # For an estimate at one lag.
FEWEST_IN_MONTH = 15
LONGEST_FITTED_DAYS = 90  # Longer periods belong to the seasons, which would steepen the slope.
LAGS = 30
FEWEST_LAGS, MOST_LAGS = 10, 730  # Of the autocovariance, which goes to a third of the series' length.
BANDS_PER_OCTAVE = 3  # So that the many short periods do not outvote the few long ones.
HIGHEST_CYCLES_PER_DAY = 0.5  # Nyquist's.
PINK_SLOPES = (0.5, 1.5)  # The paper's range for 1/f noise.
MOST_BINS, PAIRS_PER_CELL = 8, 5
SHUFFLES, CHANCE_LEVEL = 200, 0.95
DENSITY_POINTS, DENSITY_UP_TO = 200, 1.2


class TooLittleHistory(ValueError):
    """The series cannot support the analysis. The message says why."""


@dataclass(frozen=True)
class Spectrum:
    """Power density in bands of frequency, and the line `level * frequency ** -beta` through them."""

    cycles_per_day: Floats
    power: Floats
    beta: float
    level: float
    longest_fitted_days: float

    @property
    def kind(self) -> str:
        lowest, highest = PINK_SLOPES
        if self.beta < lowest:
            return "closer to white noise (0) than to 1/f noise (1)"
        return f"1/f noise ({lowest} to {highest})" if self.beta <= highest else "close to a random walk (2)"


@dataclass(frozen=True)
class Information:
    """Mutual information at lags from 0, as a share of that at lag 0, which is `entropy_nats`."""

    shares: Floats
    entropy_nats: float
    chance: float  # The share that 95% of shuffled copies of the series stay under.


@dataclass(frozen=True)
class Analysis:
    series: pd.Series  # By date, from the first good day to the last.
    monthly: pd.Series  # The mean of each month of each year that has enough days.
    seasonal: pd.Series  # The mean of all days in each calendar month, 1 to 12.
    density: pd.Series  # By index.
    spectrum: Spectrum
    information: Information


def read_daily_index(station: Station, now: float) -> pd.Series:
    """By date. Without a sensor, it is the meter's through the plant that is learnt. Raises SourceError."""
    records = read_station(station, now, guidance=not station.source).records
    if not station.source and len(records.meter):
        plant = learn_plant(records, station.id) or stated_plant(station)
        records = with_metered_days(records, station, plant, from_unix(now))
    return records.days.reindex(columns=["date", "clearsky_index"]).set_index("date")["clearsky_index"]


def analyse(daily_index: pd.Series) -> Analysis:
    """`daily_index` is by date. A day without a class is absent, or NaN."""
    good = daily_index.dropna().astype(float)
    if len(good) < FEWEST_DAYS:
        raise TooLittleHistory(f"{len(good)} days have an index, and the analysis needs {FEWEST_DAYS}")
    values = good.to_numpy()
    if np.ptp(values) == 0:
        raise TooLittleHistory("the index is the same on every day")
    series = good.asfreq("D")
    dates = pd.DatetimeIndex(series.index)
    months = series.resample("MS")
    grid = np.linspace(0, max(DENSITY_UP_TO, values.max()), DENSITY_POINTS)
    return Analysis(
        series=series,
        monthly=months.mean().where(months.count() >= FEWEST_IN_MONTH).dropna(),
        seasonal=series.groupby(dates.month).mean().reindex(range(1, 13)),
        # Half of Scott's bandwidth, which is meant for one bell and would flatten the clear-sky peak.
        density=pd.Series(stats.gaussian_kde(values, len(values) ** -0.2 / 2)(grid), index=grid),
        spectrum=spectrum(series.to_numpy()),
        information=mutual_information(series.to_numpy()),
    )


def spectrum(index: Floats) -> Spectrum:
    """Blackman and Tukey's estimate: the transform of the tapered autocovariance.

    Filling gaps would add power, and closing them would shift it. The autocovariance needs neither.
    """
    seen = np.isfinite(index)
    anomaly = np.where(seen, index - np.nanmean(index), 0)  # A gap adds nothing to a sum or its count.
    lags = slice(len(index) - 1, len(index) + min(len(index) // 3, MOST_LAGS))
    products, pairs = (signal.correlate(x, x)[lags] for x in (anomaly, seen.astype(float)))
    longest = int(np.append(pairs.round() < FEWEST_PAIRS, True).argmax()) - 1
    if longest < FEWEST_LAGS:
        raise TooLittleHistory("too few of the days with an index follow one another")
    taper = signal.windows.hann(2 * longest + 1)[longest:]
    power = 2 * fft.dct(products[: longest + 1] / pairs[: longest + 1] * taper, type=1)
    frequency = np.linspace(0, HIGHEST_CYCLES_PER_DAY, longest + 1)
    lines = pd.DataFrame({"frequency": frequency, "power": power}).iloc[2:-1]
    bands = lines.groupby(np.floor(BANDS_PER_OCTAVE * np.log2(lines["frequency"].to_numpy()))).mean()
    frequency, power = bands[bands["power"] > 0].to_numpy().T
    fitted = frequency >= 1 / LONGEST_FITTED_DAYS
    slope, intercept = np.polyfit(np.log(frequency[fitted]), np.log(power[fitted]), 1)
    return Spectrum(frequency, power, -slope, np.exp(intercept), min(LONGEST_FITTED_DAYS, longest))


def mutual_information(index: Floats) -> Information:
    """From equally filled bins: as many as leave PAIRS_PER_CELL pairs of days to a cell."""
    seen = np.isfinite(index)
    bins = min(MOST_BINS, int(np.sqrt(seen.sum() / PAIRS_PER_CELL)))
    edges = np.quantile(index[seen], np.arange(1, bins) / bins)
    symbols = np.where(seen, np.digitize(index, edges), -1)

    def at_lag(symbols: Ints, lag: int) -> float:
        now, later = symbols[: len(symbols) - lag], symbols[lag:]
        both = (now >= 0) & (later >= 0)
        if both.sum() < FEWEST_PAIRS:
            return np.nan
        joint = np.bincount((now * bins + later)[both], minlength=bins**2).reshape(bins, -1) / both.sum()
        return float(special.rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())

    nats = np.array([at_lag(symbols, lag) for lag in range(LAGS + 1)])
    random, shuffled, by_chance = np.random.default_rng(0), symbols.copy(), []
    for _ in range(SHUFFLES):
        shuffled[seen] = random.permutation(symbols[seen])
        by_chance.append(at_lag(shuffled, 1))
    return Information(nats / nats[0], nats[0], np.quantile(by_chance, CHANCE_LEVEL) / nats[0])
