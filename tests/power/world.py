"""A made-up plant under made-up weather, with guidance of known skill, and the steps of a power forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr, ndtri

from clearcast.config import Station
from clearcast.guidance.intake import to_guidance
from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.plant import PlantModel, ac_power_kw, screen_meter, stated_plant
from clearcast.power import stage
from clearcast.series.readings import to_readings
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import concat_stations, station_column
from clearcast.times.columns import local_moments

KWP, DAYS = 100.0, 120
QUARTER, HOUR, DAY = (pd.Timedelta(text).as_unit("s") for text in ("15min", "1h", "1D"))
GUIDANCE_CORRELATION = 0.85


def station(name="roof", *, delay_hours=0, ac_limit_kw=None, **settings):
    usual = {
        "id": name,
        "latitude": 45,
        "longitude": 11,
        "altitude_m": 100,
        "timezone": "Europe/Rome",
        "meter": {"kind": "table", "path": "meter.csv", "delay_hours": delay_hours},
        "plant": {"arrays": [{"kwp": KWP, "tilt": 30, "azimuth": 180}], "ac_limit_kw": ac_limit_kw},
    }
    return Station(**(usual | settings))


def index_of(score):
    """A clear-sky index from a normal score: often clear, and otherwise anything."""
    return np.interp(ndtr(score), [0, 0.25, 0.55, 1], [0.1, 0.5, 0.92, 1.02])


@dataclass(frozen=True)
class World:
    station: Station
    plant: PlantModel
    # By quarter-hour: `date`, `start`, `end`, `power_kw`, and the guidance's columns.
    quarters: pd.DataFrame
    limits: pd.DataFrame | None = None

    def date(self, day):
        return self.quarters["date"].iloc[0] + day * DAY

    def changed(self, first_day, last_day, **columns):
        """With other values on those days. A function is given the old ones."""
        quarters = self.quarters.copy()
        rows = quarters["date"].between(self.date(first_day), self.date(last_day))
        for name, value in columns.items():
            if name not in quarters:
                quarters[name] = 0.0
            quarters.loc[rows, name] = value(quarters.loc[rows, name]) if callable(value) else value
        return replace(self, quarters=quarters)

    def records(self, meter_step="15min", until=None, days_ahead=1):
        """`until` cuts the meter and the guidance to what had arrived by then."""
        name, quarters = self.station.id, self.quarters
        stations = {name: self.station}
        hours = _means(quarters.drop(columns="power_kw"), quarters["start"].dt.floor("h"))
        issued = local_moments(self.station.timezone, hours.pop("date") - days_ahead * DAY) + 7 * HOUR
        hours = hours.assign(available_at=issued, model="model", archived=False).dropna(subset="ghi_w_m2")
        group = quarters["date"] if meter_step == "day" else quarters["start"].dt.floor(meter_step)
        samples = _means(quarters[["date", "start", "end", "power_kw"]], group).drop(columns="date")
        if until is not None:
            hours = hours[hours["available_at"] <= until]
            samples = samples[samples["end"] <= until - self.station.delay_hours * HOUR]
        records = Records(stations, guidance=to_guidance(stations, {name: Samples(hours)}))
        if self.limits is not None:
            records = replace(
                records, limits=self.limits.assign(station=station_column([name], len(self.limits)))
            )
        if self.station.meter is None or samples["power_kw"].isna().all():
            return records
        meter = to_readings(stations, {name: Samples(samples, meter_step == "day")}, "power_kw")
        return replace(records, meter=screen_meter({name: self.plant}, replace(records, meter=meter)))

    def requests(self, days, days_ahead=1, at_h=11.5):
        dates = pd.DatetimeIndex([self.date(day) for day in days]).as_unit("s")
        issue_time = local_moments(self.station.timezone, dates - days_ahead * DAY) + pd.Timedelta(hours=at_h)
        columns = {"station": station_column([self.station.id], len(dates)), "date": dates}
        return pd.DataFrame(columns).assign(
            issue_time=issue_time.as_unit("s"), lead=pd.Categorical(["bid"] * len(dates))
        )

    def measured(self, forecast):
        energy = self.quarters["power_kw"].cumsum().set_axis(self.quarters["end"])
        start, end = (forecast.intervals[edge] for edge in ("start", "end"))
        total = energy.reindex(end).to_numpy() - energy.reindex(start).fillna(0).to_numpy()
        return total / ((end - start) / QUARTER)


def _means(quarters, group):
    edges = {"date": "first", "start": "first", "end": "last"}
    how = {name: edges.get(name, "mean") for name in quarters}
    return quarters.groupby(group.to_numpy()).agg(how).reset_index(drop=True)


def world(site=None, first_date="2024-03-01", seed=0):
    site = site or station()
    days = pd.DataFrame(
        {
            "station": station_column([site.id], DAYS),
            "date": pd.date_range(first_date, periods=DAYS, unit="s"),
        }
    )
    sky, rng = clear_sky_quarters({site.id: site}, days), np.random.default_rng(seed)

    def weather():
        score = gaussian_filter1d(rng.normal(size=len(sky)), 24)
        return score / score.std()

    foreseen, error = weather(), 0.9 * weather() + 0.44 * rng.normal(size=len(sky))
    score = GUIDANCE_CORRELATION * foreseen + np.sqrt(1 - GUIDANCE_CORRELATION**2) * error
    plant = stated_plant(site) or stated_plant(station())
    quarters = sky[["date", "start"]].assign(
        end=sky["start"] + QUARTER,
        power_kw=ac_power_kw({site.id: plant}, sky, sky["ghi_clear_w_m2"] * index_of(score), 15),
        ghi_w_m2=sky["ghi_clear_w_m2"] * index_of(foreseen),
        temp_c=15.0,
    )
    return World(site, plant, quarters)


def climatology(stations, requests):
    """A sky forecast that knows only how the index is distributed."""
    sky = clear_sky_quarters(stations, requests)
    step = sky["station"].map({name: one.profile_minutes // 15 for name, one in stations.items()}).astype(int)
    by_interval = sky.assign(end=sky["start"] + QUARTER).groupby(
        [sky["day"], sky.groupby("day").cumcount() // step]
    )
    intervals = by_interval.agg(
        request=("day", "first"),
        station=("station", "first"),
        start=("start", "first"),
        end=("end", "last"),
        clear=("ghi_clear_w_m2", "mean"),
    ).reset_index(drop=True)
    return IntervalForecast(
        intervals, pd.DataFrame(np.outer(intervals["clear"], index_of(ndtri(LEVELS))), columns=LEVELS)
    )


def predict(plants, records, requests, models=None):
    return stage.predict(
        models or {}, stage.prepare(records, requests, plants), climatology(records.stations, requests)
    )


def forecast(one, days, model=stage.UNTRAINED, meter_step="15min", days_ahead=1, at_h=11.5):
    name, records = one.station.id, one.records(meter_step, days_ahead=days_ahead)
    return predict({name: one.plant}, records, one.requests(days, days_ahead, at_h), {name: model})


def train(one, days, meter_step="15min", days_ahead=1):
    """On the first `days`, and with a hindcast."""
    records = one.records(meter_step, one.requests([days + 1], at_h=0)["issue_time"][0], days_ahead)
    inputs = stage.prepare(records, one.requests(range(days), days_ahead), {one.station.id: one.plant})
    return stage.fit_with_hindcast(inputs, records)


def together(records):
    stations = {name: site for one in records for name, site in one.stations.items()}
    tables = {
        name: concat_stations(getattr(one, name) for one in records)
        for name in ("meter", "guidance", "limits")
    }
    return Records(stations, **tables)
