"""Fitting one plant's corrections to its meter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.guidance.newest import first_rows
from clearcast.models.intervals import IntervalForecast
from clearcast.power.correction import FOLDS, MODES, Fit, first_guess, fit_correction, modes_out_of_fold
from clearcast.power.daylight import MOST_QUARTERS, Daylight
from clearcast.power.inputs import REQUEST_COLUMNS, Inputs
from clearcast.power.metered import NEVER_S, metered_quarters, under_snow
from clearcast.power.model import NO_CORRECTION, UNTRAINED, Correction, PowerModel
from clearcast.power.network import pretrained
from clearcast.power.profile import as_forecast, interval_means, no_forecast, within_limits
from clearcast.power.recent import HIGHEST_SHARE
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, ratio
from clearcast.times import QUARTERS_PER_HOUR
from clearcast.times.columns import day_numbers, unix_seconds

TRAINING_DAYS = 400  # Every season once. The recent weeks come in through the features.
HINDCAST_DAYS = 120
MOST_ROWS = 6000  # Neighbouring quarter-hours say nearly the same, so more rows only cost time.
FOLD_DAYS = 7
LEAST_METERED_DAYS = 2.0  # A forecast that had seen less errs in ways that will not recur.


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
    model, fits = _fit(inputs, measured_kw)
    return model, _hindcast(inputs, measured_kw, fits)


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
    sound &= sample_quarters <= QUARTERS_PER_HOUR
    power_kw = np.where(sound, metered["power_kw"], np.nan)

    hourly_profile = days["interval_quarters"].to_numpy()[day] > 1
    power_kw = np.where(
        hourly_profile & (sample_quarters == 1), _as_parts_of_hours(target, power_kw), power_kw
    )
    # Samples of 20 or 30 minutes touch two quarter-hours, and pass for them.
    hourly_meter = target.total(sample_quarters > 2) > target.total(sample_quarters > 0) / 2
    step = np.where(hourly_meter, QUARTERS_PER_HOUR, days["interval_quarters"])
    checked = Daylight(days.assign(interval_quarters=step), target.quarters)
    features = inputs.features.assign(hourly=(step > 1)[day].astype(float))
    return Inputs(inputs.plants, inputs.asked, checked, features), power_kw


def _as_parts_of_hours(target: Daylight, power_kw: Floats) -> Floats:
    """Each hour's energy, spread along the clear day."""
    first = first_rows((target.day * MOST_QUARTERS + target["quarter"]) // QUARTERS_PER_HOUR)
    share = ratio(np.add.reduceat(power_kw, first), np.add.reduceat(target["clear_kw"], first))
    return np.repeat(share, np.diff(first, append=len(power_kw))) * target["clear_kw"]


def _fold(target: Daylight) -> Ints:
    return (day_numbers(target.days["date"]) // FOLD_DAYS % FOLDS)[target.day]


def _last_days(target: Daylight, measured_kw: Floats, count: int) -> Mask:
    """Which requests are for the last `count` days, up to the newest that has been measured."""
    date, measured = day_numbers(target.days["date"]), target.total(~np.isnan(measured_kw)) > 0
    return np.asarray(measured & (date > date[measured].max(initial=0) - count))


def _fit(inputs: Inputs, measured_kw: Floats) -> tuple[PowerModel, dict[bool, Fit]]:
    """The model, and its fits for days with guidance and for those without."""
    if np.isnan(measured_kw).all():
        return UNTRAINED, {}
    days = inputs.target.days
    usable = _last_days(inputs.target, measured_kw, TRAINING_DAYS)
    usable &= days["metered_days"].to_numpy() >= LEAST_METERED_DAYS
    fits = {}
    for guided in (True, False):
        if (chosen := usable & (days["index"].notna().to_numpy() == guided)).any():
            examples = _examples(inputs, measured_kw, chosen)
            fits[guided] = fit_correction(
                first_guess(pretrained(), inputs.features.take(examples.index.to_numpy())), examples
            )
    corrections = {guided: Correction.of(one) for guided, one in fits.items()}
    model = PowerModel(
        version=1,
        network=pretrained().digest,
        days_trained=days["date"][usable].nunique(),
        guided=corrections.get(True, NO_CORRECTION),
        unguided=corrections.get(False, NO_CORRECTION),
    )
    return model, fits


def _examples(inputs: Inputs, measured_kw: Floats, chosen: Mask) -> pd.DataFrame:
    """An even sample of the chosen requests' measured quarter-hours, indexed by their rows."""
    target, date = inputs.target, day_numbers(inputs.target.days["date"])
    measured = np.flatnonzero(chosen[target.day] & ~np.isnan(measured_kw))
    rows = measured[np.linspace(0, len(measured) - 1, min(len(measured), MOST_ROWS)).astype(int)]
    # A day that is forecast at several leads is still one day of evidence.
    quarters_each = len(measured) / len(rows) * len(np.unique(date[chosen])) / chosen.sum()
    columns = {
        "share": np.minimum(measured_kw / inputs.reference_kw(), HIGHEST_SHARE),
        "hours": quarters_each / QUARTERS_PER_HOUR * target["reference_kw"] / target["peak_kw"],
        "age_days": date[chosen].max() - date[target.day],
        "fold": _fold(target),
    }
    return pd.DataFrame({name: values[rows] for name, values in columns.items()}, rows)


def _hindcast(inputs: Inputs, measured_kw: Floats, fits: dict[bool, Fit]) -> Hindcast:
    if np.isnan(measured_kw).all():
        return Hindcast(pd.DataFrame(columns=REQUEST_COLUMNS), no_forecast(), pd.Series(dtype=float))
    recent = inputs.target.days[_last_days(inputs.target, measured_kw, HINDCAST_DAYS)]
    nearest = recent.sort_values("issue_time").drop_duplicates("date", keep="last").sort_values("date")
    measured_kw = measured_kw[inputs.target.rows_of(nearest.index.to_numpy())[0]]
    inputs = inputs.take(nearest["request"].to_numpy())

    target, guess = inputs.target, first_guess(pretrained(), inputs.features)
    modes, fold = np.zeros((len(measured_kw), len(MODES))), _fold(target)
    widening = np.tile(NO_CORRECTION.widening, (len(measured_kw), 1))
    for guided, one in fits.items():
        rows = inputs.features["guided"].to_numpy() == guided
        modes[rows], widening[rows] = (
            modes_out_of_fold(guess.terms[rows], one.without_fold, fold[rows]),
            one.widening,
        )
    quantiles_kw = within_limits(target, guess.corrected(modes, widening) * inputs.reference_kw()[:, None])
    measured = pd.Series(interval_means(target, measured_kw))
    return Hindcast(target.days[REQUEST_COLUMNS], as_forecast(target, quantiles_kw), measured)
