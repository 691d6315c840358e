"""How the plant has done lately, as far as its meter had been read at each issue time.

The guidance's errors last for weeks, as do haze, soiling, a dead string, shade and a wrong stated size. All
of them show in how the meter compares with the clear day, and with the guidance through the plant.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.power.daylight import Daylight
from clearcast.power.metered import under_snow
from clearcast.power.past import RECENT_DAYS, Past, distinct
from clearcast.power.snow import snow_expected
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, ratio, sum_by
from clearcast.times import QUARTERS_PER_HOUR
from clearcast.times.columns import day_starts, unix_seconds

HOURS = 24
HALF_LIFE_DAYS = {"day": 0.4, "days": 2.0, "weeks": 10.0}
PRIOR_DAYS = 0.1  # How much measured clear-day energy outweighs the plant model's own size.
TELLING_DAY_SHARE = 0.15  # A day with less of its clear energy measured says nothing about the best days.
SHARPNESS = 10.0  # In a soft maximum, a value that is 0.1 lower counts e times less.
LOWEST_LEVEL, HIGHEST_LEVEL = 0.02, 50.0
HIGHEST_SHARE = 2.0  # Of the reference. More is a spike.


@dataclass(frozen=True)
class Recent:
    # By request: `level`, the plant's output over its model's; `metered_days`; and the features of the day.
    days: pd.DataFrame
    hours: dict[str, Floats]  # Features by (request, hour of solar time).

    def at(self, target: Daylight) -> dict[str, Floats]:
        """The features of each sunlit quarter-hour, linear between the middles of the hours."""
        position = (_solar_hour(target) - 0.5).clip(0, HOURS - 1)
        earlier = np.minimum(position.astype(int), HOURS - 2)
        cell, towards_later = target.day * HOURS + earlier, position - earlier
        features = {name: column.to_numpy()[target.day] for name, column in self.days.items()}
        for name, by_hour in self.hours.items():
            values = by_hour.ravel()
            features[name] = values[cell] + towards_later * (values[cell + 1] - values[cell])
        return {str(name): values for name, values in features.items()}


@dataclass(frozen=True)
class _Energies:
    """Sums of kW over the sound quarter-hours, by (issue, days back) or by (issue, days back, hour)."""

    measured: Floats
    clear: Floats
    reference: Floats
    guided: Floats  # NaN on a day without guidance.


def recent_of(records: Records, past: Past, metered: pd.DataFrame) -> Recent:
    """`metered` has the rows of `past.daylight.quarters`."""
    daylight = past.daylight
    first, issue = distinct(past.recent[:, 0], unix_seconds(past.known_until))
    recent, known_until_s = past.recent[first], unix_seconds(past.known_until)[first]

    # A day is seen as it was known at its end, or the newest at `known_until`. Later verdicts do not count.
    day_end_s = unix_seconds(day_starts(records.stations, daylight.days, days_later=1))
    seen_until_s = np.minimum(day_end_s[recent], known_until_s[:, None]).ravel()
    first, view = distinct(recent.ravel(), seen_until_s)
    view = view.reshape(recent.shape)
    hourly, snowy, coarse = _hourly_energies(daylight, metered, recent.ravel()[first], seen_until_s[first])

    hours = _Energies(*(values[view] for values in vars(hourly).values()))
    days = _Energies(*(values.sum(axis=1)[view] for values in vars(hourly).values()))
    whole_day = np.maximum(
        daylight.total(daylight["clear_kw"])[recent].mean(axis=1), np.finfo(np.float32).tiny
    )
    level, best_level = _levels(days, whole_day, snow_free=~snowy[view])
    by_day = _day_features(days, whole_day, level)
    by_hour, error = _hour_features(hours, level, ~(snowy | coarse)[view])
    columns = {
        "level": level,
        "best_level": best_level,
        "metered_days": days.clear.sum(axis=1) / whole_day,
        **by_day,
        "recent_guidance_error": error,
        "recent_snow": np.tanh(_faded(snowy[view] * days.clear, "days") / whole_day),
    }
    return Recent(
        pd.DataFrame({name: values[issue] for name, values in columns.items()}, copy=False),
        {name: values[issue] for name, values in by_hour.items()},
    )


def _solar_hour(daylight: Daylight) -> Floats:
    return (daylight["hour_angle_rad"] / np.pi + 1) * HOURS / 2


def _hourly_energies(
    daylight: Daylight, metered: pd.DataFrame, day: Ints, seen_until_s: Ints
) -> tuple[_Energies, Floats, Floats]:
    """By (view, hour), a view being a day until some time; and which views had snow, or coarse samples."""
    row, view = daylight.rows_of(day)
    expected = snow_expected(daylight)
    flagged = unix_seconds(metered["unsound_from"])[row] <= seen_until_s[view]
    snow = under_snow(metered, expected[daylight.day])[row] & flagged
    power_kw = metered["power_kw"].to_numpy()
    known = (unix_seconds(metered["sample_end"])[row] <= seen_until_s[view]) & ~np.isnan(power_kw[row])
    usable = known & (snow | ~flagged)
    row, view, snow = row[usable], view[usable], snow[usable]

    cell = view * HOURS + np.minimum(_solar_hour(daylight).astype(int), HOURS - 1)[row]
    summed = (power_kw, daylight["clear_kw"], daylight["reference_kw"], daylight["guided_kw"])
    energies = _Energies(*(sum_by(cell, kw[row], len(day) * HOURS).reshape(-1, HOURS) for kw in summed))
    coarse = sum_by(view, metered["sample_quarters"].to_numpy()[row] > QUARTERS_PER_HOUR, len(day)) > 0
    return energies, expected[day] | (sum_by(view, snow, len(day)) > 0), coarse


def _fading(memory: str) -> Floats:
    return np.asarray(0.5 ** (np.arange(RECENT_DAYS) / HALF_LIFE_DAYS[memory]))


def _faded(by_day: Floats, memory: str) -> Floats:
    """The sum over the days back, in which older days count less."""
    return np.asarray(np.einsum("id...,d->i...", by_day, _fading(memory)))


def _soft_maximum(emphasis: Floats, values: Floats, memory: str) -> Floats:
    """A mean over the days back that is near their highest. NaN if none has any `emphasis`."""
    return ratio(_faded(emphasis * values, memory), _faded(emphasis, memory))


def _best_days(share: Floats, weight: Floats, memory: str) -> Floats:
    """The share of a clear day that the best days gave, whatever its scale."""
    share = np.where(weight > TELLING_DAY_SHARE, np.nan_to_num(share), 0)
    relative = np.nan_to_num(ratio(share, share.max(axis=1, keepdims=True)))
    return _soft_maximum(weight * (share > 0) * np.exp(SHARPNESS * relative), share, memory)


def _levels(days: _Energies, whole_day: Floats, snow_free: Floats) -> tuple[Floats, Floats]:
    """The plant's output over its model's on days without snow: by the guidance, and by its best days.

    The first holds in any weather, but takes in the guidance's bias. So it rises above 1 only as far as the
    best days bear it out.
    """
    weight = days.clear * snow_free / whole_day[:, None]
    best, seen_days = _best_days(ratio(days.measured, days.clear), weight, "weeks"), weight.sum(axis=1)
    # A few days may all have been cloudy, so a low best day needs more of them than a high one.
    prior_days = np.where(best < 1, 1, PRIOR_DAYS)
    by_best = (np.nan_to_num(best) * seen_days + prior_days) / (seen_days + prior_days)
    paired = snow_free & ~np.isnan(days.guided)
    measured, guided = (
        _faded(np.where(paired, kw, 0), "weeks") / whole_day for kw in (days.measured, days.guided)
    )
    by_guidance = np.minimum(
        (measured + PRIOR_DAYS * by_best) / (guided + PRIOR_DAYS), np.maximum(by_best, 1)
    )
    return by_guidance.clip(LOWEST_LEVEL, HIGHEST_LEVEL), by_best.clip(LOWEST_LEVEL, HIGHEST_LEVEL)


def _day_features(days: _Energies, whole_day: Floats, level: Floats) -> dict[str, Floats]:
    usual_share = 0.75  # Of a clear day, for a plant that has shown nothing.
    prior = PRIOR_DAYS / 2
    measured, clear = days.measured / (level * whole_day)[:, None], days.clear / whole_day[:, None]
    guided, paired = np.nan_to_num(days.guided) / whole_day[:, None], ~np.isnan(days.guided)
    features = {}
    for memory in HALF_LIFE_DAYS:
        features[f"over_clear_{memory}"] = (_faded(measured, memory) + prior * usual_share) / (
            _faded(clear, memory) + prior
        )
        features[f"over_guided_{memory}"] = np.log(
            (_faded(measured * paired, memory) + prior) / (_faded(guided, memory) + prior)
        )
    for memory in ("days", "weeks"):
        features[f"best_day_{memory}"] = _best_days(ratio(measured, clear), clear, memory)
    features["best_guided_day"] = _best_days(ratio(guided, clear), clear * paired, "weeks")
    features["few_days_metered"] = 1 / np.sqrt(1 + clear.sum(axis=1))
    features["few_days_guided"] = 1 / np.sqrt(1 + (clear * paired).sum(axis=1))
    features["last_day_metered"] = np.tanh(_faded(clear, "day"))
    return features


def _hour_features(hours: _Energies, level: Floats, usable: Floats) -> tuple[dict[str, Floats], Floats]:
    """The plant's own shape of the day, by (issue, hour), and the guidance's mean absolute error."""
    prior_days = 0.5
    seen = (hours.reference > 0) & usable[..., None]
    per_reference = seen / np.where(seen, hours.reference, 1)
    measured = np.minimum(hours.measured * per_reference / level[:, None, None], HIGHEST_SHARE)
    above_clear = measured - hours.clear * per_reference
    paired = seen & ~np.isnan(hours.guided)
    above_guided = np.where(paired, measured - hours.guided * per_reference, 0)
    emphasis = seen * np.exp(SHARPNESS * above_clear)
    features = {
        "hour_above_clear": _faded(above_clear, "weeks") / (_faded(seen, "weeks") + prior_days),
        "hour_above_guided": _faded(above_guided, "weeks") / (_faded(paired, "weeks") + prior_days),
        "hour_best_days": np.nan_to_num(_soft_maximum(emphasis, above_clear, "days")),
        "hour_best_weeks": np.nan_to_num(_soft_maximum(emphasis, above_clear, "weeks")),
        "hour_unseen": prior_days / (_faded(seen, "weeks") + prior_days),
    }
    weight = hours.reference * paired
    error = ratio(*(_faded(terms.sum(axis=2), "weeks") for terms in (np.abs(above_guided) * weight, weight)))
    return features, error
