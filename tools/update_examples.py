"""Examples for the network of updates: real readings, set against the forecasts of a walk forward."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from clearcast import config
from clearcast.forecasting.day_ahead import DayForecasts
from clearcast.forecasting.schedule import Lead, lead_requests
from clearcast.forecasting.training import train, with_metered_days
from clearcast.loading import read_station
from clearcast.models.intervals import IntervalForecast
from clearcast.plant import screen_meter
from clearcast.scoring.power import measured_power
from clearcast.series.records import Records
from clearcast.times import local_moment
from clearcast.updates import prepare
from clearcast.updates.model import FADE_HOURS, INDICES

MORNING = config.Slot(name="morning", at=time(6), days_ahead=(0,))
RETRAIN_DAYS = {"meter": 21, "source": 120}  # Rarer than live, to save time.
CLIPPED_SHARE = 0.7  # Of the highest power: about that of a DC/AC ratio of 1.4.
LEAST_WEIGHT = 0.1  # A low sun counts for more than its energy, so that its band holds too.
HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Case:
    """One way of running a set's stations, and how many examples each station gives."""

    folder: str
    first: str
    before: str  # Where the set's scored span begins.
    examples: int
    profile_minutes: int = 60
    meter: str = "as it is"  # Or "hourly", "rougher" or "clipped".
    guided: bool = True


_PLANTS = ("plants", "2018-01-01", "2019-01-01")
CASES = (
    Case(*_PLANTS, 24_000, profile_minutes=15),
    Case(*_PLANTS, 12_000, profile_minutes=15, meter="rougher"),
    Case(*_PLANTS, 6_000, profile_minutes=15, guided=False),
    Case(*_PLANTS, 4_000, profile_minutes=15, meter="hourly"),
    Case(*_PLANTS, 6_000),
    Case(*_PLANTS, 4_000, meter="rougher"),
    Case(*_PLANTS, 3_000, meter="hourly"),
    Case("gefcom", "2012-04-01", "2013-06-30", 10_000),
    Case("gefcom", "2012-04-01", "2013-06-30", 3_000, guided=False),
    Case("guided", "2017-01-01", "2019-01-01", 10_000),
    Case("guided", "2017-01-01", "2019-01-01", 3_000, guided=False),
    Case(*_PLANTS, 6_000, profile_minutes=15, meter="clipped"),
    Case(*_PLANTS, 2_000, meter="clipped"),
)


@dataclass(frozen=True)
class Stretch:
    """One station's days between two trainings."""

    station: config.Station
    base: IntervalForecast
    readings: pd.DataFrame
    truth: pd.DataFrame  # The sound rows as a meter's, at the finest step that there is.


def stretches(data: Path, case: Case) -> Iterator[Stretch]:
    for station in config.load(data / case.folder / "config.toml").stations:
        feed = "meter" if station.meter else "source"
        prompt = getattr(station, feed).model_copy(update={"delay_hours": 0})
        station = station.model_copy(update={feed: prompt, "profile_minutes": case.profile_minutes})
        records = read_station(station, datetime.now(UTC).timestamp(), guidance=case.guided).records
        tables = {name: getattr(records, name) for name in ("days", "readings", "meter", "guidance")}
        spans = {name: table[table["date"] < case.before] for name, table in tables.items() if len(table)}
        records = replace(records, **{name: table.reset_index(drop=True) for name, table in spans.items()})
        dates = (records.meter if station.meter else records.readings)["date"].unique()
        dates = dates[dates >= case.first]
        for first in range(0, len(dates), RETRAIN_DAYS[feed]):
            yield _stretch(records, station, case, dates[max(first, 1) : first + RETRAIN_DAYS[feed]])


def _stretch(
    records: Records, station: config.Station, case: Case, dates: pd.arrays.DatetimeArray
) -> Stretch:
    if change := {"rougher": _rougher, "clipped": _clipped}.get(case.meter):
        records = replace(records, meter=change(records.meter))
    finest = records
    if case.meter == "hourly":
        records = replace(records, meter=_hourly(records.meter))
    leads = [Lead(MORNING, 0, station.timezone)]
    model = train(records, station, leads, local_moment(station.timezone, dates[0].date())).model
    if station.meter:
        plant = DayForecasts(records, {station.id: model}, pd.DataFrame()).plants[station.id]
        records = with_metered_days(records, station, plant, datetime.now(UTC))
    forecasts = DayForecasts(records, {station.id: model}, lead_requests(station.id, leads, dates))
    if not station.meter:
        readings = records.readings[records.readings["date"].isin(dates)]
        truth = readings.assign(power_kw=readings["sound_ghi_w_m2"], measured_share=readings["sound_share"])
        return Stretch(station, forecasts.ghi, readings, truth)
    meter, truth = (screen_meter(forecasts.plants, one) for one in (records, finest))
    meter, truth = (table[table["date"].isin(dates)] for table in (meter, truth))
    return Stretch(station, forecasts.power.published, meter, truth[truth["fault"].isna()])


def _hourly(meter: pd.DataFrame) -> pd.DataFrame:
    hour = meter["start"].dt.floor("h")
    mean_kw = meter["power_kw"].groupby(hour).transform("mean")
    return meter.assign(power_kw=mean_kw, sample_end=(hour + HOUR).dt.as_unit("s"))


def _clipped(meter: pd.DataFrame) -> pd.DataFrame:
    """The same plant behind smaller inverters."""
    return meter.assign(power_kw=meter["power_kw"].clip(upper=CLIPPED_SHARE * meter["power_kw"].max()))


def _rougher(meter: pd.DataFrame) -> pd.DataFrame:
    """The instantaneous samples of which each of these intervals is the mean of two.

    Neighbours that share a sample are easier to forecast than a real meter's means, and single samples are
    harder. With both, the network learns to tell from the readings how smooth a meter is.
    """
    sign = 1 - 2 * (meter.groupby("date").cumcount() % 2)
    at_end_kw = 2 * sign * (sign * meter["power_kw"]).groupby(meter["date"]).cumsum(skipna=False)
    return meter.assign(power_kw=at_end_kw.clip(lower=0).where(meter["power_kw"] > 0, meter["power_kw"]))


def examples(stretch: Stretch) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features and outcomes of an update after each sample, as far as it differs from its base."""
    stations, lit = {stretch.station.id: stretch.station}, stretch.base.intervals.query("clear > 0")
    issues = pd.DataFrame({"issue_time": stretch.readings["sample_end"].unique()})
    issues = pd.merge_asof(issues, lit, left_on="issue_time", right_on="start").query("issue_time < end")
    updates = issues[["station", "issue_time", "request"]].astype({"request": int})
    inputs = prepare(
        stretch.base, stretch.readings, updates, stations, horizon=timedelta(hours=FADE_HOURS[1])
    )

    features, unit = inputs.features.reset_index(drop=True), inputs.unit.to_numpy()
    coming = inputs.base.take(inputs.features.index.to_numpy())
    outcomes = coming.quantiles.div(unit, axis=0).add_prefix("base_").join(features[list(INDICES)])
    outcomes = outcomes.assign(
        measured=measured_power(stretch.truth, coming.intervals) / unit,
        # Errors count in kW, as users' do, and those at short leads count more, since they are smaller.
        weight=features["clear_share"].clip(LEAST_WEIGHT, 1) / np.sqrt(features["lead_hours"].clip(upper=2)),
        start=coming.intervals["start"],
    )
    kept = outcomes["measured"].notna() & (features["lead_hours"] < FADE_HOURS[1])
    return features[kept], outcomes[kept]


def draw(data: Path, case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The case's examples, with short leads favoured."""
    parts = [(*examples(one), one.station.id) for one in stretches(data, case)]
    features = pd.concat([part[0] for part in parts], ignore_index=True)
    outcomes = pd.concat([part[1].assign(station=part[2]) for part in parts], ignore_index=True)
    chance = features["lead_hours"] ** -0.5
    chance *= case.examples * outcomes["station"].nunique() / chance.sum()
    chosen = np.random.default_rng(0).random(len(chance)) < chance
    return features[chosen], outcomes[chosen]
