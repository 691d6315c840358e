"""Standard normal paths that move together, over hours and between plants, as forecast errors do.

Each plant's paths are drawn from its own place and its own past errors alone. They are correlated with other
plants' paths because all plants use the same fixed random numbers, looked up by the time in UTC. So there is
no covariance matrix, the cost is the same for every plant, and a draw can be repeated anywhere.

In this module, a quarter is a quarter-hour counted from 1970, `quarters` are consecutive, and paths are by
(quarter, scenario).
"""

from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from clearcast.config import Site, Station
from clearcast.scenarios.dependence import HISTORY_DAYS, QUARTERS_PER_DAY, Dependence
from clearcast.tables import Floats, Ints
from clearcast.times import QUARTERS_PER_HOUR

SCENARIO_COUNT = 256  # Sampling then adds under 0.5% to the pinball loss of a sum.
EARTH_RADIUS_KM = 6371.0


class Scale(NamedTuple):
    """One part of the forecast error, whose correlation is exp(-lag / hours - distance / km)."""

    variance: float
    hours: float
    km: float


# The longer an error lasts, the wider it reaches. These match the errors of day-ahead forecasts with guidance
# in the training spans of the benchmark plants; docs/scenarios.md has the correlations.
SCALES = (
    Scale(variance=0.30, hours=12.0, km=200.0),  # Haze, fog, snow and a misplaced front.
    Scale(variance=0.50, hours=2.0, km=40.0),  # Fields of cloud.
    Scale(variance=0.20, hours=0.6, km=5.0),  # Single clouds.
)
# What guidance foresees, and a forecast without it does not.
WEATHER_SYSTEMS = Scale(variance=0.45, hours=24.0, km=600.0)
PRIOR_DAYS = 20  # SCALES count as much as this many days of a plant's own errors.
WAVES_PER_SCALE = 4  # Any number gives the right covariance; more bring sums of plants nearer to normal.

_FIELD_QUARTERS = 2 * QUARTERS_PER_DAY  # The field repeats after this, which no single forecast spans.
_LAG_DAYS = 2 * HISTORY_DAYS  # So that plants which were trained weeks apart do not confuse their days.


def normal_paths(station: Station, dependence: Dependence, quarters: Ints, skill_lost: float) -> Floats:
    """A Gaussian copula whose covariance is that of the past errors, shrunk towards `SCALES`.

    Scenario s is Σ w(s, d) e(t − d) over the past days d, where e is the plant's normal score and the weights
    w are standard normal and the same for all plants. Its covariance between any two plants and times of day
    is therefore that of their past errors, as in the Schaake shuffle (Clark et al. 2004, J. Hydrometeorology
    5), but a short history gives any number of scenarios. The random field of `SCALES` stands in for
    `PRIOR_DAYS` further days, and for every day that the plant lacks.

    `skill_lost` runs from 0, with fresh guidance, to 1, with none. It adds that much of `WEATHER_SYSTEMS`,
    except to the past errors of a station that never had guidance, which hold them already.
    """
    systems = WEATHER_SYSTEMS.variance * skill_lost
    scores = _scores_by_lag(dependence, quarters)
    known = ~np.isnan(scores)
    each_day = (1 - systems if station.guidance else 1) / (HISTORY_DAYS + PRIOR_DAYS)
    days_known = known.sum(axis=1, keepdims=True, dtype=np.float32)
    of_scales = (1 - systems) * (1 - days_known / (HISTORY_DAYS + PRIOR_DAYS))

    paths = np.sqrt(of_scales) * _random_field(SCALES, station, quarters)
    if dependence.ranks:
        paths += (np.where(known, scores, 0) * each_day**0.5) @ _lag_weights()
    if systems:
        of_systems = (1 - of_scales - each_day * days_known) / WEATHER_SYSTEMS.variance
        paths += np.sqrt(of_systems.clip(min=0)) * _random_field((WEATHER_SYSTEMS,), station, quarters)
    return np.asarray(paths)


def _scores_by_lag(dependence: Dependence, quarters: Ints) -> Floats:
    """By (quarter, lag): the score at the same time of day, that many days before (modulo `_LAG_DAYS`)."""
    known = dependence.normal_scores().reshape(-1, QUARTERS_PER_DAY)
    scores = np.full((_LAG_DAYS, QUARTERS_PER_DAY), np.nan, np.float32)
    scores[: len(known)] = known
    day, quarter_of_day = np.divmod(quarters, QUARTERS_PER_DAY)
    days_since_first = (day - (dependence.first_day - date(1970, 1, 1)).days) % _LAG_DAYS
    return np.asarray(scores[days_since_first[:, None] - np.arange(_LAG_DAYS), quarter_of_day[:, None]])


def _random_field(scales: tuple[Scale, ...], site: Site, quarters: Ints) -> Floats:
    """A sum of plane waves with random directions, lengths and amplitudes: the spectral method."""
    latitude, longitude = np.radians([site.latitude, site.longitude])
    position_km = EARTH_RADIUS_KM * np.array(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )
    turns = _wave_numbers(scales) @ position_km
    phase = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    waves = np.concatenate([np.cos(phase), np.sin(phase)])
    first = quarters[0] % _FIELD_QUARTERS
    return np.asarray(np.einsum("qws,ws->qs", _amplitudes(scales)[first : first + len(quarters)], waves))


@cache
def _lag_weights() -> Floats:
    """By (lag, scenario). The rows are orthogonal, so that the scenarios have the past covariance exactly."""
    noise = np.random.default_rng(0).standard_normal((SCENARIO_COUNT, _LAG_DAYS))
    orthonormal, _ = np.linalg.qr(noise - noise.mean(axis=0))
    return np.ascontiguousarray(orthonormal.T * np.sqrt(SCENARIO_COUNT), np.float32)


@cache
def _wave_numbers(scales: tuple[Scale, ...]) -> Floats:
    """By (wave, scenario, axis), in turns per km. An exponential covariance has a Cauchy spectrum."""
    random = np.random.default_rng([1, len(scales)])
    range_km = np.repeat([scale.km for scale in scales], WAVES_PER_SCALE)[:, None, None]
    axes = 3
    normal = random.standard_normal((len(range_km), SCENARIO_COUNT, axes))
    cauchy = normal / np.abs(random.standard_normal((len(range_km), SCENARIO_COUNT, 1)))
    return np.asarray(cauchy / (2 * np.pi * range_km))


@cache
def _amplitudes(scales: tuple[Scale, ...]) -> Floats:
    """By (quarter, wave, scenario), cosines before sines: noise, filtered to each scale's autocorrelation.

    The period is given twice, so that any span of time is one slice.
    """
    waves = [scale for scale in scales for _ in range(WAVES_PER_SCALE)] * 2
    quarter = np.arange(_FIELD_QUARTERS)
    lag_hours = np.minimum(quarter, _FIELD_QUARTERS - quarter) / QUARTERS_PER_HOUR
    covariance = np.column_stack([one.variance * np.exp(-lag_hours / one.hours) for one in waves])
    gain = np.sqrt(np.fft.rfft(covariance / WAVES_PER_SCALE, axis=0).real.clip(min=0)).astype(np.float32)
    noise = np.random.default_rng([2, len(scales)]).standard_normal(
        (*covariance.shape, SCENARIO_COUNT), np.float32
    )
    period = np.fft.irfft(np.fft.rfft(noise, axis=0) * gain[:, :, None], axis=0)
    return np.concatenate([period, period])
