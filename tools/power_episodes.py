"""Training examples for the power network: fortnights of forecasts, each under its own circumstances.

Every episode goes the way of a live plant. Its model is learnt from the days before the episode, its meter is
screened, and `power.stage.prepare` gives the features.
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import simulated_plants as simulated
from simulated_plants import DAY, HOUR

from clearcast.config import Station
from clearcast.guidance.intake import to_guidance
from clearcast.plant import learn_plant, screen_meter, stated_plant
from clearcast.power.stage import METER_DAYS_NEEDED, prepare
from clearcast.power.training import training_set
from clearcast.series.readings import to_readings
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.tables import station_column
from clearcast.times.columns import local_moments

# Each set's share of the episodes, and where its training span ends if it has no scoring.json to say so.
SETS = {
    "plants": (0.30, None),
    "gefcom": (0.22, None),
    "snow": (0.03, None),
    "guided": (0.37, "2019-01-01T00:00Z"),
    "leads": (0.05, "2019-01-01T00:00Z"),
    "guided-rough": (0.03, "2024-01-01T00:00Z"),
}
EPISODE_DAYS = 14
SNOWY_SITES, SNOWY_MONTHS = ("bon", "fpk", "psu", "sxf", "tbl"), (11, 12, 1, 2, 3)
OPTIONAL_COLUMNS = (
    ["wind_m_s"],
    ["direct_w_m2"],
    ["cloud_cover_pct"],
    ["precip_mm"],
    ["temp_c", "dewpoint_c"],
)


@dataclass(frozen=True)
class Site:
    """One station's training span. The tables are indexed by the end of each interval."""

    station: Station
    measured: pd.Series  # `power_kw` or `ghi_w_m2`.
    guidance: pd.DataFrame


@cache
def training_sites(folder: Path) -> list[Site]:
    until = pd.Timestamp(SETS[folder.name][1] or json.loads((folder / "scoring.json").read_text())["from"])
    sites = []
    for row in pd.read_csv(folder / "stations.csv").to_dict("records"):
        measured, guidance = (
            pd.read_csv(folder / f"{row['id']}{suffix}.csv", index_col=0, parse_dates=True).sort_index()[
                :until
            ]
            for suffix in ("", "-guidance")
        )
        guidance["available_at"] = pd.to_datetime(guidance.pop("available_utc"), utc=True)
        if len(guidance) and guidance.index[-1] - guidance.index[0] < EPISODE_DAYS * DAY:
            guidance = guidance.iloc[:0]
        settings = {name: row[name] for name in ("id", "latitude", "longitude", "altitude_m", "timezone")}
        if pd.notna(row.get("tilt")):
            settings["plant"] = {"arrays": [{name: row[name] for name in ("kwp", "tilt", "azimuth")}]}
        station = Station(**settings, meter={"kind": "table", "path": "unread.csv"})
        if len(measured):
            sites.append(Site(station, measured.iloc[:, 0], guidance.select_dtypes(["number", "datetimetz"])))
    return sites


def episode(data: Path, number: int) -> pd.DataFrame:
    """The features of every third sound quarter-hour, with its `share` of the reference and its `weight`."""
    rng = np.random.default_rng(number)
    name = rng.choice(list(SETS), p=[share for share, _ in SETS.values()])
    sites = training_sites(data / name)
    site = sites[rng.integers(len(sites))]
    station, span = site.station, (site.guidance if len(site.guidance) else site.measured).index
    days = pd.date_range(span[0].ceil(DAY) - 4 * DAY, span[-1].floor(DAY) - EPISODE_DAYS / 2 * DAY)
    snowy = name == "guided" and station.id.endswith(SNOWY_SITES) and rng.random() < 0.45
    first = pd.Timestamp(rng.choice(days[days.month.isin(SNOWY_MONTHS)] if snowy else days))
    delay_days = rng.choice(
        [0, 1, 3, 30], p=[0.35, 0.05, 0.05, 0.55] if name == "gefcom" else [0.8, 0.08, 0.04, 0.08]
    )
    history_days = rng.choice([0, 7, 30, 120, 400], p=[0.1, 0.08, 0.12, 0.35, 0.35])
    since, until = first - (history_days + delay_days) * DAY, first + EPISODE_DAYS * DAY
    measured, guidance = site.measured[since:until], site.guidance[since - 8 * DAY : until + DAY]
    if measured[first:].count() < 24:
        return pd.DataFrame()

    stated = stated_plant(station)
    if measured.name == "ghi_w_m2":
        stated = simulated.random_plant(station.latitude, rng)
        weather = guidance if "temp_c" in guidance else pd.DataFrame({"temp_c": np.nan}, measured.index)
        if snowy:
            weather, guidance = simulated.with_snow(guidance, rng)
        measured = simulated.simulated_meter(station, stated, measured, weather, rng)
    step = measured.index.to_series().diff().min()
    if step < HOUR and rng.random() < (0.3 if name == "plants" else 0.65):
        measured, step = measured.resample(HOUR, closed="right", label="right").mean(), HOUR
    days_ahead = (
        1 if rng.random() < (0.3 if name == "leads" else 0.8) else int(rng.choice([0, 2, 3, 4, 5, 6, 7]))
    )
    if days_ahead > 1 and name != "leads" and len(guidance):
        guidance = pd.concat([guidance, simulated.further_ahead(guidance, days_ahead - 1, rng)])
    guidance = _as_another_provider(guidance, first, rng)

    meter = station.meter.model_copy(update={"delay_hours": 24.0 * delay_days})
    station = station.model_copy(update={"meter": meter, "profile_minutes": 15 if step < HOUR else 60})
    detailed = as_records(station, measured, guidance)
    records = as_records(station, measured, guidance, daily=True) if rng.random() < 0.05 else detailed
    known = replace(records, meter=records.meter[records.meter["sample_end"] <= first - delay_days * DAY])
    plant = learn_plant(known, station.id) or (stated and simulated.misstated(stated, rng))
    if plant is None:
        return pd.DataFrame()
    plants = {station.id: plant}

    def screened(whole: Records) -> Records:
        needed = whole.meter["sample_end"] > first - (2 * METER_DAYS_NEEDED + delay_days + days_ahead) * DAY
        return replace(
            whole,
            meter=screen_meter(plants, replace(whole, meter=whole.meter[needed].reset_index(drop=True))),
        )

    dates = pd.date_range(first.tz_localize(None), periods=EPISODE_DAYS, unit="s")
    hours = [5] if days_ahead == 0 else [21] if name == "guided" else [9, 11.5, 11.5, 16, 21]
    issue_time = local_moments(station.timezone, dates - days_ahead * DAY) + rng.choice(hours) * HOUR
    requests = pd.DataFrame({"station": station_column([station.id], len(dates)), "date": dates})
    requests = requests.assign(
        issue_time=issue_time.as_unit("s"), lead=pd.Categorical(["episode"] * len(dates))
    )
    records = screened(records)
    inputs = prepare(records, requests, plants)
    inputs, power_kw = training_set(inputs, screened(detailed) if records.meter["daily"].any() else records)
    if not len(power_kw):
        return pd.DataFrame()
    target = inputs.target
    examples = inputs.features.astype(np.float32).assign(
        share=power_kw / inputs.reference_kw(),
        weight=target["reference_kw"] / plant.capacity_kw,
        set=name,
        date=target["date"],
        episode=number,
    )
    return examples[examples["share"].notna()].iloc[rng.integers(3) :: 3]


def _as_another_provider(
    guidance: pd.DataFrame, first: pd.Timestamp, rng: np.random.Generator
) -> pd.DataFrame:
    """So that no provider is known by its columns or its bias; sometimes none at all, or a new one."""
    if rng.random() < 0.1:
        return guidance.iloc[:0]
    if rng.random() < 0.04:
        guidance = guidance[guidance.index >= first]
    if rng.random() < 0.4:
        for columns in OPTIONAL_COLUMNS:
            if rng.random() < 0.4:
                guidance = guidance.drop(columns=columns, errors="ignore")
        light, air = (
            guidance.columns.intersection(names)
            for names in (["ghi_w_m2", "direct_w_m2"], ["temp_c", "dewpoint_c"])
        )
        guidance = guidance.copy()
        guidance[light] *= rng.uniform(0.88, 1.08)
        guidance[air] += rng.normal(0, 3)
    for column in ("snowfall_cm", "snow_depth_cm"):
        if rng.random() < 0.1:
            guidance = guidance.drop(columns=column, errors="ignore")
    return guidance


def as_records(station: Station, power_kw: pd.Series, guidance: pd.DataFrame, daily: bool = False) -> Records:
    stations = {station.id: station}
    meter = _with_intervals(power_kw.to_frame("power_kw"))
    if daily:
        local = power_kw.tz_convert(station.timezone).resample("D", closed="right")
        means = local.mean()[local.count() >= local.size().median()]
        end = means.index + pd.DateOffset(days=1)
        meter = pd.DataFrame(
            {
                "start": means.index.tz_convert("UTC"),
                "end": end.tz_convert("UTC"),
                "power_kw": means.to_numpy(),
            }
        )
    issued = (
        {station.id: Samples(_with_intervals(guidance).assign(model="model", archived=False))}
        if len(guidance)
        else {}
    )
    return Records(
        stations,
        meter=to_readings(stations, {station.id: Samples(meter, daily)}, "power_kw"),
        guidance=to_guidance(stations, issued),
    )


def _with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    end = table.index.as_unit("s")
    step = end.unique().sort_values().to_series().diff().median()
    return table.assign(start=end - step, end=end).reset_index(drop=True)
