"""Scenarios of whole days from each interval's distribution, and the energy that they add up to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.models.intervals import LEVELS, IntervalForecast, interpolate_columns
from clearcast.scenarios.copula import SCENARIO_COUNT, normal_paths
from clearcast.scenarios.dependence import UNTRAINED, Dependence
from clearcast.tables import Floats, Ints
from clearcast.times import HOUR_S, QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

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
    stations: Mapping[str, Site],
) -> Scenarios:
    """Join the intervals' distributions into scenarios.

    Each interval takes evenly spaced quantiles of its own distribution, and the copula only says which
    scenario gets which (ensemble copula coupling: Schefzik et al. 2013, Statistical Science 28). The result
    is the same in any batch and at any time.

    Parameters
    ----------
    dependences : by station. One that is absent counts as `UNTRAINED`.
    requests : has `station`. For updates it also has `last_observed_at`: what was measured by then is no
        longer uncertain, which leaves the short and local part of the error.
    """
    quantiles = forecast.quantiles.to_numpy()
    start, end = (unix_seconds(forecast.intervals[name]) // QUARTER_S for name in ("start", "end"))
    uncertain = quantiles[:, -1] > quantiles[:, 0]
    names, observed_quarter = requests["station"].tolist(), _observed_quarters(requests)

    values = np.empty((len(quantiles), SCENARIO_COUNT), np.float32)
    values[~uncertain] = quantiles[~uncertain, :1]
    for request, all_rows in forecast.request_rows().items():
        rows = all_rows.start + np.flatnonzero(uncertain[all_rows])
        if not len(rows):
            continue
        name = names[request]
        paths = _interval_paths(
            stations[name],
            dependences.get(name, UNTRAINED),
            start[rows],
            end[rows],
            observed_quarter.get(request),
        )
        values[rows[:, None], paths.argsort(axis=1)] = quantiles[rows] @ _RANK_WEIGHTS
    return Scenarios(forecast, pd.DataFrame(values, copy=False))


def _observed_quarters(requests: pd.DataFrame) -> dict[int, int]:
    """The last quarter-hour that was measured, for the requests that have one."""
    if "last_observed_at" not in requests:
        return {}
    observed = np.flatnonzero(requests["last_observed_at"].notna())
    quarters = unix_seconds(requests["last_observed_at"])[observed] // QUARTER_S - 1
    return dict(zip(observed.tolist(), quarters.tolist(), strict=True))


def _interval_paths(
    site: Site, dependence: Dependence, start: Ints, end: Ints, observed: int | None
) -> Floats:
    """By (interval, scenario): the sum of the paths over each interval's quarter-hours."""
    quarters = np.arange(start[0], end[-1])
    if observed is None:
        paths = normal_paths(site, dependence, quarters)
    else:
        # A Gaussian is conditioned on a value by taking away its regression on that value.
        quarters = np.arange(min(start[0], observed), max(end[-1], observed + 1))
        paths = normal_paths(site, dependence, quarters)
        known = paths[observed - quarters[0]]
        paths = paths - np.outer(paths @ known / (known @ known), known)
    first, last = start - quarters[0], end - 1 - quarters[0]
    sums = paths[first]
    for step in range(1, (last - first).max() + 1):
        sums += paths[np.minimum(first + step, last)]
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
