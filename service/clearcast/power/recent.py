"""How the plant has done lately, as far as its meter had been read at each issue time.

The guidance's errors last for weeks, as do haze, soiling, a dead string, shade and a wrong stated size. All
of them show in how the meter compares with the clear day, and with the guidance through the plant.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.plant import PlantModel
from clearcast.power.daylight import Daylight
from clearcast.power.metered import under_snow
from clearcast.power.past import RECENT_DAYS, Past, distinct
from clearcast.power.snow import snow_expected
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, per_row, ratio, sum_by
from clearcast.times import QUARTERS_PER_HOUR
from clearcast.times.columns import day_starts, unix_seconds

HOURS = 24
HALF_LIFE_DAYS = {"day": 0.4, "days": 2.0, "weeks": 10.0}
PRIOR_DAYS = 0.1  # How much measured clear-day energy outweighs the plant model's own size.
PRIOR_DAYS_OF_HOUR = 0.5  # The same for the shape of the day.
USUAL_SHARE = 0.75  # Of a clear day, for a plant that has shown nothing.
TELLING_DAY_SHARE = 0.15  # A day with less of its clear energy measured says nothing about the best days.
SHARPNESS = 10.0  # In a soft maximum, a value that is 0.1 lower counts e times less.
LOWEST_LEVEL, HIGHEST_LEVEL = 0.02, 50.0
LEVEL_NOISE = 0.3  # A level this far from 1 counts half.
HALF_KNOWN_DAYS = 20  # A plant that was learnt from this many is half known.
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


def recent_of(
    records: Records, plants: Mapping[str, PlantModel], past: Past, metered: pd.DataFrame
) -> Recent:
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
    level = _level(days, whole_day, snow_free=~snowy[view])
    newest = daylight.days.take(recent[:, 0])
    level = _beyond_noise(level, per_row(newest, plants, lambda plant: plant.days_learnt))
    by_day = _day_features(days, whole_day, level)
    by_hour, error = _hour_features(hours, level, ~(snowy | coarse)[view])
    columns = {
        "level": level,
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
    return np.asarray((daylight["hour_angle_rad"] / np.pi + 1) * HOURS / 2)


def _hourly_energies(
    daylight: Daylight, metered: pd.DataFrame, day: Ints, seen_until_s: Ints
) -> tuple[_Energies, Mask, Mask]:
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


def _faded(by_day: Floats | Mask, memory: str) -> Floats:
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


def _level(days: _Energies, whole_day: Floats, snow_free: Mask) -> Floats:
    """The plant's output over its model's, on days without snow.

    Measured over guided energy holds in any weather, but takes in the guidance's bias. So it rises above 1
    only as far as the best days bear it out. Without guidance, they decide alone.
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
    by_guidance = (measured + PRIOR_DAYS * by_best) / (guided + PRIOR_DAYS)
    return np.asarray(np.minimum(by_guidance, np.maximum(by_best, 1)).clip(LOWEST_LEVEL, HIGHEST_LEVEL))


def _beyond_noise(level: Floats, days_learnt: Floats) -> Floats:
    """Near 1, a well-known plant's level is mostly the guidance's luck, so the network weighs it."""
    noise = LEVEL_NOISE * days_learnt / (days_learnt + HALF_KNOWN_DAYS)
    departure = np.log(level)
    return np.asarray(np.exp(departure * np.nan_to_num(ratio(departure**2, departure**2 + noise**2))))


def _day_features(days: _Energies, whole_day: Floats, level: Floats) -> dict[str, Floats]:
    prior = PRIOR_DAYS / 2
    measured, clear = days.measured / (level * whole_day)[:, None], days.clear / whole_day[:, None]
    guided, paired = np.nan_to_num(days.guided) / whole_day[:, None], ~np.isnan(days.guided)
    features = {}
    for memory in HALF_LIFE_DAYS:
        features[f"over_clear_{memory}"] = (_faded(measured, memory) + prior * USUAL_SHARE) / (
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


def _hour_features(hours: _Energies, level: Floats, usable: Mask) -> tuple[dict[str, Floats], Floats]:
    """The plant's own shape of the day, by (issue, hour), and the guidance's mean absolute error."""
    seen = (hours.reference > 0) & usable[..., None]
    per_reference = seen / np.where(seen, hours.reference, 1)
    measured = np.minimum(hours.measured * per_reference / level[:, None, None], HIGHEST_SHARE)
    above_clear = measured - hours.clear * per_reference
    paired = seen & ~np.isnan(hours.guided)
    above_guided = np.where(paired, measured - hours.guided * per_reference, 0)
    emphasis = np.where(seen, np.exp(SHARPNESS * above_clear), 0.0)
    features = {
        "hour_above_clear": _faded(above_clear, "weeks") / (_faded(seen, "weeks") + PRIOR_DAYS_OF_HOUR),
        "hour_above_guided": _faded(above_guided, "weeks") / (_faded(paired, "weeks") + PRIOR_DAYS_OF_HOUR),
        "hour_best_days": np.nan_to_num(_soft_maximum(emphasis, above_clear, "days")),
        "hour_best_weeks": np.nan_to_num(_soft_maximum(emphasis, above_clear, "weeks")),
        "hour_unseen": PRIOR_DAYS_OF_HOUR / (_faded(seen, "weeks") + PRIOR_DAYS_OF_HOUR),
    }
    weight = hours.reference * paired
    error = ratio(*(_faded(terms.sum(axis=2), "weeks") for terms in (np.abs(above_guided) * weight, weight)))
    return features, error
