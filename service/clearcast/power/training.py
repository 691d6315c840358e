"""Fitting one plant's corrections to its meter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.guidance.newest import first_rows
from clearcast.models.intervals import IntervalForecast
from clearcast.power.correction import FOLDS, MODES, first_guess, fit_correction, modes_out_of_fold
from clearcast.power.daylight import MOST_QUARTERS, Daylight
from clearcast.power.inputs import REQUEST_COLUMNS, Inputs
from clearcast.power.metered import NEVER_S, metered_quarters, under_snow
from clearcast.power.model import UNTRAINED, PowerModel, named
from clearcast.power.network import pretrained
from clearcast.power.profile import as_forecast, interval_means, no_forecast, within_limits
from clearcast.power.recent import HIGHEST_SHARE
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, ratio
from clearcast.times import DAY_S, QUARTERS_PER_HOUR
from clearcast.times.columns import day_numbers, unix_seconds

TRAINING_DAYS = 400  # Every season once. The recent weeks come in through the features.
HINDCAST_DAYS = 120
MOST_ROWS = 6000  # Neighbouring quarter-hours say nearly the same, so more rows only cost time.
FOLD_DAYS = 7
LEAST_METERED_DAYS = (
    2.0  # Before that, a forecast's errors are those of the stated plant, which will not recur.
)


@dataclass(frozen=True)
class Hindcast:
    """The last days of training at the nearest lead, each by a correction that never saw its week."""

    requests: pd.DataFrame
    forecast: IntervalForecast  # At the coarser of the profile's and the meter's step.
    measured_kw: pd.Series  # For the same intervals; NaN unless it is sound, and with daily totals.


def fit(inputs: Inputs, records: Records, previous: PowerModel | None = None) -> PowerModel:
    """Learn one station's corrections from those requests whose days its meter has shown.

    `records` is cut to what is known at training time. Too little of it gives `UNTRAINED`, so `previous` is
    never needed.
    """
    return _fit(*training_set(inputs, records))[0]


def fit_with_hindcast(inputs: Inputs, records: Records) -> tuple[PowerModel, Hindcast]:
    inputs, measured_kw = training_set(inputs, records)
    model, coefficients = _fit(inputs, measured_kw)
    return model, _hindcast(inputs, measured_kw, coefficients)


def training_set(inputs: Inputs, records: Records) -> tuple[Inputs, Floats]:
    """The inputs at the step at which they can be checked, and each sunlit quarter-hour's sound power."""
    target = inputs.target
    if target.quarters.empty:
        return inputs, np.zeros(0)
    days, day = target.days, target.day
    metered = metered_quarters(records, target.quarters)
    sample_quarters = metered["sample_quarters"].to_numpy()
    sound = unix_seconds(metered["unsound_from"]) == NEVER_S
    sound |= under_snow(metered, days["snow_expected"].to_numpy()[day])
    sound &= (sample_quarters <= QUARTERS_PER_HOUR) & ~_excluded(records, days)[day]
    power_kw = np.where(sound, metered["power_kw"], np.nan)

    hourly_profile = days["interval_quarters"].to_numpy()[day] > 1
    power_kw = np.where(
        hourly_profile & (sample_quarters == 1), _as_parts_of_hours(target, power_kw), power_kw
    )
    hourly_meter = target.total(sample_quarters > 2) > target.total(sample_quarters > 0) / 2
    step = np.where(hourly_meter, QUARTERS_PER_HOUR, days["interval_quarters"])
    checked = Daylight(days.assign(interval_quarters=step), target.quarters)
    features = inputs.features.assign(hourly=(step > 1)[day].astype(float))
    return Inputs(inputs.plants, inputs.asked, checked, features), power_kw


def _excluded(records: Records, days: pd.DataFrame) -> Floats:
    excluded = np.zeros(len(days), bool)
    for name in days["station"].unique():
        for span in records.stations[name].exclude:
            excluded |= (days["station"] == name) & days["date"].between(
                pd.Timestamp(span.first), pd.Timestamp(span.last)
            )
    return np.asarray(excluded)


def _as_parts_of_hours(target: Daylight, power_kw: Floats) -> Floats:
    """Each hour's energy, spread along the clear day."""
    first = first_rows((target.day * MOST_QUARTERS + target["quarter"]) // QUARTERS_PER_HOUR)
    share = ratio(np.add.reduceat(power_kw, first), np.add.reduceat(target["clear_kw"], first))
    return np.repeat(share, np.diff(first, append=len(power_kw))) * target["clear_kw"]


def _fold(target: Daylight) -> Ints:
    return (day_numbers(target.days["date"]) // FOLD_DAYS % FOLDS)[target.day]


def _last_days(target: Daylight, measured_kw: Floats, count: int) -> Floats:
    """Which requests are for the last `count` days, up to the newest that has been measured."""
    date, measured = day_numbers(target.days["date"]), target.total(~np.isnan(measured_kw)) > 0
    return measured & (date > date[measured].max(initial=0) - count)


def _fit(inputs: Inputs, measured_kw: Floats) -> tuple[PowerModel, dict[bool, Floats]]:
    """The model, and `fit_correction`'s coefficients for days with guidance and for those without."""
    target, day = inputs.target, inputs.target.day
    if np.isnan(measured_kw).all():
        return UNTRAINED, {}
    usable = _last_days(target, measured_kw, TRAINING_DAYS) & (
        target.days["metered_days"].to_numpy() >= LEAST_METERED_DAYS
    )
    date = day_numbers(target.days["date"])
    share = np.minimum(measured_kw / inputs.reference_kw(), HIGHEST_SHARE)
    fold, coefficients = _fold(target), {}
    for guided in (True, False):
        chosen = usable & (target.days["index"].notna().to_numpy() == guided)
        rows = np.flatnonzero(chosen[day] & ~np.isnan(share))
        if len(rows):
            kept = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).astype(int)]
            # A day that is forecast at several leads is still one day of evidence.
            hours_each = (
                len(rows) / len(kept) / QUARTERS_PER_HOUR * len(np.unique(date[chosen])) / chosen.sum()
            )
            hours = hours_each * target["reference_kw"][kept] / target["peak_kw"][kept]
            guess = first_guess(pretrained(), inputs.features.take(kept))
            coefficients[guided] = fit_correction(guess, share[kept], hours, fold[kept])
    on_all = {guided: named(by_fold[-1]) for guided, by_fold in coefficients.items()}
    model = PowerModel(
        version=1,
        network=pretrained().digest,
        days_trained=len(np.unique(date[usable])),
        guided=on_all.get(True, {}),
        unguided=on_all.get(False, {}),
    )
    return model, coefficients


def _hindcast(inputs: Inputs, measured_kw: Floats, coefficients: dict[bool, Floats]) -> Hindcast:
    days = inputs.target.days
    if np.isnan(measured_kw).all():
        return Hindcast(pd.DataFrame(columns=REQUEST_COLUMNS), no_forecast(), pd.Series(dtype=float))
    lead_days = (unix_seconds(days["day_start"]) - unix_seconds(days["issue_time"])) / DAY_S
    recent = days[_last_days(inputs.target, measured_kw, HINDCAST_DAYS)].assign(
        lead_days=pd.Series(lead_days)
    )
    nearest = recent.sort_values(["date", "lead_days"]).drop_duplicates("date").sort_index()
    measured_kw = measured_kw[np.isin(inputs.target.day, nearest.index)]
    inputs = inputs.take(nearest["request"].to_numpy())

    target, guess = inputs.target, first_guess(pretrained(), inputs.features)
    modes, fold = np.zeros((len(measured_kw), len(MODES))), _fold(target)
    for guided, by_fold in coefficients.items():
        rows = inputs.features["guided"].to_numpy() == guided
        modes[rows] = modes_out_of_fold(guess.terms[rows], by_fold, fold[rows])
    forecast = as_forecast(
        target, within_limits(target, guess.corrected(modes) * inputs.reference_kw()[:, None])
    )
    return Hindcast(target.days[REQUEST_COLUMNS], forecast, pd.Series(interval_means(target, measured_kw)))
