"""The forecast of the sky: `prepare`, `fit` and `predict`. docs/models.md has the equations.

The daemon, the demo and the backtest all come through here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from clearcast.features.build import Features, build_features
from clearcast.features.known_days import DAYS_NEEDED
from clearcast.features.track_record import GUIDANCE_DAYS_NEEDED
from clearcast.forecasting import sky_days, sky_intervals
from clearcast.forecasting.sky_days import SEASON_DAYS
from clearcast.forecasting.sky_model import UNTRAINED, LeadModel, SkyModel, pretrained_digests
from clearcast.models import hmm, seasons
from clearcast.models.distribution import IndexDistribution
from clearcast.models.intervals import IntervalForecast
from clearcast.series.lookup import find_rows, rows_of_days
from clearcast.series.records import Records
from clearcast.tables import Ints, per_row, station_codes
from clearcast.times.columns import day_numbers

__all__ = [
    "DAYS_NEEDED",
    "GUIDANCE_DAYS_NEEDED",
    "READING_DAYS_NEEDED",
    "SEASON_DAYS",
    "TRAINING_DAYS",
    "UNTRAINED",
    "Inputs",
    "SkyModel",
    "SkyPrediction",
    "fit",
    "predict",
    "prepare",
]

TRAINING_DAYS = 1096  # Three years.
READING_DAYS_NEEDED = 400  # The site is learnt from these: every position of the sun, and a margin for gaps.
MOST_SITE_DAYS = 200  # Of those, evenly spaced. Twice as many take 0.1% off the pinball loss.
TURN_DAYS = 7  # The leads take turns to stand for those days.
FEWEST_TRAINING_DAYS = 3
HELD_OUT_SHARE, MOST_HELD_OUT_DAYS = 1 / 3, 365  # The newest days decide the blend's weights.
EARLY_HMM_ROUNDS, FINAL_HMM_ROUNDS = 6, 4  # The final fit starts from the early one.

Inputs = Features


@dataclass(frozen=True)
class SkyPrediction:
    inputs: Inputs
    distributions: Mapping[str, IndexDistribution]  # `published`, `hmm` and `climatology`, by request.
    days: pd.DataFrame  # `inputs.days`, and `little_history`.
    models: "ChosenModels"

    def ghi(self) -> IntervalForecast:
        """GHI in W/m² at each station's `profile_minutes`. It is computed only if it is asked for."""
        chosen, published = self.models, self.distributions["published"]
        return sky_intervals.forecast_intervals(
            chosen.stations, chosen.leads, chosen.which, self.inputs, published
        )


def prepare(records: Records, requests: pd.DataFrame) -> Inputs:
    """Named features as of each request's `issue_time`. Nothing that became known later is read."""
    return build_features(records, requests)


def fit(inputs: Inputs, records: Records, previous: SkyModel | None = None) -> SkyModel:
    """One station's model, from its requests for days that are good in `records`, at any number of leads."""
    row = find_rows(records.days, inputs.requests, "date")
    if (row < 0).all():
        return UNTRAINED
    index = np.where(row >= 0, records.days["clearsky_index"].to_numpy()[row], np.nan)
    good, request_dates = ~np.isnan(index), inputs.requests["date"].to_numpy()
    dates, first = np.unique(request_dates[good], return_index=True)
    if len(dates) < FEWEST_TRAINING_DAYS:
        return UNTRAINED

    daily_index = index[good][first]
    early_days = len(dates) - min(int(len(dates) * HELD_OUT_SHARE), MOST_HELD_OUT_DAYS)
    try:
        early_regimes = hmm.fit(dates[:early_days], daily_index[:early_days], hmm.START, EARLY_HMM_ROUNDS)
        regimes, hmm_kept = hmm.fit(dates, daily_index, early_regimes, FINAL_HMM_ROUNDS), False
    except hmm.DegenerateFit:
        early_regimes, regimes, hmm_kept = hmm.START, (previous or UNTRAINED).regimes, True

    leads, (lead, names) = {}, _leads(inputs.requests)
    for code, name in enumerate(names):
        rows = np.flatnonzero(good & (lead == code))
        own = inputs if len(rows) == len(index) else inputs.take(rows)
        early = request_dates[rows] < dates[early_days]
        leads[name] = sky_days.fit_lead(early_regimes, regimes, own, index[rows], early)
    model = SkyModel(
        fitted_against=pretrained_digests(),
        days=len(dates),
        regimes=regimes,
        hmm_kept=hmm_kept,
        climatology=seasons.climatology(dates, daily_index),
        leads=leads,
    )
    model = _with_site(model, inputs, np.flatnonzero(good), records.readings)
    return SkyModel.from_json(model.to_json())  # Rounded as it is stored, so that both forecast alike.


def predict(models: Mapping[str, SkyModel], inputs: Inputs) -> SkyPrediction:
    """Any number of stations and days. `models` has each station's, by id."""
    chosen = ChosenModels.of(models, inputs.requests)
    found = sky_days.blended([model.regimes for model in chosen.stations], chosen.leads, chosen.which, inputs)
    hmm_alone = per_row(inputs.requests, inputs.stations, lambda station: station.publish == "hmm")
    climatologies = np.array([model.climatology for model in chosen.stations])
    distributions = {
        "published": IndexDistribution(np.where(hmm_alone[:, None], found["hmm"].cdf, found["blend"].cdf)),
        "hmm": found["hmm"],
        "climatology": IndexDistribution(
            seasons.read(climatologies, chosen.which, inputs.requests["date"].to_numpy())
        ),
    }
    little_history = np.array([model.days < SEASON_DAYS for model in chosen.stations])[chosen.which]
    return SkyPrediction(inputs, distributions, inputs.days.assign(little_history=little_history), chosen)


@dataclass(frozen=True)
class ChosenModels:
    """The model of each pair of a station and a lead, and which pair each request is."""

    stations: list[SkyModel]
    leads: list[LeadModel]
    which: Ints

    @staticmethod
    def of(models: Mapping[str, SkyModel], requests: pd.DataFrame) -> "ChosenModels":
        (ids, station), (lead, names) = station_codes(requests), _leads(requests)
        which, pairs = pd.factorize(lead * len(ids) + station)
        stations = [models[ids[pair % len(ids)]] for pair in pairs]
        leads = [model.lead(names[pair // len(ids)]) for model, pair in zip(stations, pairs, strict=True)]
        return ChosenModels(stations, leads, which)


def _with_site(model: SkyModel, inputs: Inputs, good_rows: Ints, readings: pd.DataFrame) -> SkyModel:
    """With the shade and the calibration of its intervals, if the station has sub-daily readings."""
    if readings.empty or readings["daily"].all():
        return model
    # One request for each day.
    day, (lead, names) = day_numbers(inputs.requests["date"])[good_rows], _leads(inputs.requests)
    order = np.lexsort(((lead[good_rows] + day // TURN_DAYS) % len(names), day))
    order = order[(np.diff(day[order], prepend=-1) > 0) & (day[order] > day.max() - READING_DAYS_NEEDED)]
    rows = good_rows[order[:: ceil(len(order) / MOST_SITE_DAYS)]]

    own, _ = rows_of_days(readings, inputs.requests.iloc[rows])
    own = own[~readings["daily"].to_numpy()[own]]
    if not len(own):
        return model
    sample = inputs.take(rows)
    prediction = predict({sample.requests["station"].iloc[0]: model}, sample)
    chosen, published = prediction.models, prediction.distributions["published"]
    shade, calibration = sky_intervals.fit_site(
        chosen.leads, chosen.which, sample, published, readings.iloc[own]
    )
    return model.model_copy(update={"shade": shade, "calibration": calibration})


def _leads(requests: pd.DataFrame) -> tuple[Ints, list[str]]:
    """Each request's position among the names of the leads, which are sorted."""
    codes, names = pd.factorize(requests["lead"])
    return np.argsort(np.argsort(names.tolist()))[codes], sorted(names.tolist())
