"""Scenarios of whole days from each interval's distribution, and the energy that they add up to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.models.intervals import LEVELS, IntervalForecast, interpolate_columns
from clearcast.scenarios.copula import SCENARIO_COUNT, normal_paths
from clearcast.scenarios.dependence import UNTRAINED, Dependence
from clearcast.tables import Floats, Ints, per_row
from clearcast.times import DAY_S, HOUR_S, QUARTER_S
from clearcast.times.columns import as_moments, day_starts, unix_seconds

# Days from the issue to the start of the day, over which errors come to last as they do without guidance.
SKILL_FADES_DAYS = (2.0, 9.0)

_LEVEL_OF_RANK = (np.arange(SCENARIO_COUNT) + 0.5) / SCENARIO_COUNT
# By (level, rank): a matrix that interpolates an interval's quantiles at the level of each rank.
_RANK_WEIGHTS = np.array([np.interp(_LEVEL_OF_RANK, LEVELS, unit) for unit in np.eye(len(LEVELS))])


@dataclass(frozen=True)
class Scenarios:
    """Equally likely courses of a forecast. A scenario is the same weather at every station."""

    forecast: IntervalForecast
    values: pd.DataFrame  # A row for each of its intervals, and a column for each scenario: 1 kB a row.


def draw_scenarios(
    dependences: Mapping[str, Dependence],
    forecast: IntervalForecast,
    requests: pd.DataFrame,
    stations: Mapping[str, Station],
) -> Scenarios:
    """Join the intervals' distributions into scenarios.

    Each interval takes evenly spaced quantiles of its own distribution, and the copula only says which
    scenario gets which (ensemble copula coupling: Schefzik et al. 2013, Statistical Science 28). The result
    is the same in any batch and at any time.

    Parameters
    ----------
    dependences : by station. One that is absent counts as `UNTRAINED`.
    requests : has `station`, `date` and `issue_time`, and may have `missing_guidance`. For updates it also
        has `last_observed_at`: what was measured by then is no longer uncertain, which leaves the short and
        local part of the error.
    """
    quantiles = forecast.quantiles.to_numpy()
    start, end = (unix_seconds(forecast.intervals[name]) // QUARTER_S for name in ("start", "end"))
    uncertain = quantiles[:, -1] > quantiles[:, 0]
    names, observed_quarter = requests["station"].tolist(), _observed_quarters(requests)
    skill_lost = _skill_lost(requests, stations) if names else []

    values = np.empty((len(quantiles), SCENARIO_COUNT), np.float32)
    values[~uncertain] = quantiles[~uncertain, :1]
    for request, all_rows in forecast.request_rows().items():
        rows = all_rows.start + np.flatnonzero(uncertain[all_rows])
        if not len(rows):
            continue
        name, observed = names[request], observed_quarter.get(request)
        span = [start[rows[0]], end[rows[-1]] - 1, *([] if observed is None else [observed])]
        first = min(span)
        quarters = np.arange(first, max(span) + 1)
        paths = normal_paths(stations[name], dependences.get(name, UNTRAINED), quarters, skill_lost[request])
        if observed is not None:
            paths = _conditioned(paths, paths[observed - first])
        paths = _interval_sums(paths, start[rows] - first, end[rows] - first)
        values[rows[:, None], paths.argsort(axis=1)] = quantiles[rows] @ _RANK_WEIGHTS
    return Scenarios(forecast, pd.DataFrame(values, copy=False))


def _observed_quarters(requests: pd.DataFrame) -> dict[int, int]:
    """The last quarter-hour that was measured, for the requests that have one."""
    if "last_observed_at" not in requests:
        return {}
    observed = np.flatnonzero(requests["last_observed_at"].notna())
    quarters = unix_seconds(requests["last_observed_at"])[observed] // QUARTER_S - 1
    return dict(zip(observed.tolist(), quarters.tolist(), strict=True))


def _skill_lost(requests: pd.DataFrame, stations: Mapping[str, Station]) -> list[float]:
    """For each request: 0 with fresh guidance, and 1 without any."""
    lead_days = (unix_seconds(day_starts(stations, requests)) - unix_seconds(requests["issue_time"])) / DAY_S
    unguided = per_row(requests, stations, lambda station: station.guidance is None)
    if "missing_guidance" in requests:
        unguided = unguided | requests["missing_guidance"].to_numpy()
    return list(map(float, np.where(unguided, 1, np.interp(lead_days, SKILL_FADES_DAYS, (0, 1)))))


def _conditioned(paths: Floats, known: Floats) -> Floats:
    """What is left of Gaussian paths once one value is known: each less its regression on that value."""
    return np.asarray(paths - np.outer(paths @ known / (known @ known), known))


def _interval_sums(paths: Floats, start: Ints, end: Ints) -> Floats:
    """By (interval, scenario). An interval that is shorter than the others repeats its last quarter-hour."""
    sums = paths[start]
    for step in range(1, (end - start).max()):
        sums += paths[np.minimum(start + step, end - 1)]
    return np.asarray(sums)


def quantiles_of(values: Floats) -> pd.DataFrame:
    """The quantiles at LEVELS of values by (row, scenario)."""
    ranks = np.interp(LEVELS, _LEVEL_OF_RANK, range(SCENARIO_COUNT))
    return pd.DataFrame(interpolate_columns(np.sort(values, axis=1), ranks), columns=LEVELS)


def day_energy(scenarios: Scenarios, since: pd.Series | None = None) -> IntervalForecast:
    """The distribution of each request's energy, in kWh for power in kW, as one row for each request.

    Its mean is exactly the sum of the intervals' means. With `since`, a moment for each request, only the
    time after that counts: the rest of today.
    """
    forecast = scenarios.forecast
    rows = list(forecast.request_rows().values())
    first_row, last_row = np.array([(one.start, one.stop - 1) for one in rows], int).reshape(-1, 2).T
    start, end = (unix_seconds(forecast.intervals[name]) for name in ("start", "end"))
    if since is not None:
        start = unix_seconds(since)[forecast.intervals["request"].to_numpy()].clip(start, end)
    hours = (end - start) / HOUR_S

    def total(power: pd.Series) -> Floats:
        return np.add.reduceat(power.to_numpy() * hours, first_row)

    values = scenarios.values.to_numpy()
    energy = np.array([hours[one] @ values[one] for one in rows]).reshape(-1, SCENARIO_COUNT)
    days = forecast.intervals[["request", "station"]].take(first_row).reset_index(drop=True)
    days = days.assign(
        start=as_moments(start[first_row]),
        end=as_moments(end[last_row]),
        clear=total(forecast.intervals["clear"]),
    )
    return IntervalForecast(days, quantiles_of(energy), pd.Series(total(forecast.mean())))
