"""A station's meter, plant, limits and benchmarks."""

from collections.abc import Sequence
from datetime import date, datetime

import pandas as pd

from clearcast.checkup.result import SHOWN_DAYS, Checkup, amount, date_range, every_day, tally
from clearcast.config import Station
from clearcast.forecasting.schedule import Lead
from clearcast.plant import PlantModel, clear_day_kw, meter_days, plant_contradictions, stated_plant
from clearcast.plant.model import figure
from clearcast.series.days import GOOD
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import station_column
from clearcast.times import QUARTERS_PER_HOUR, local_date
from clearcast.times.columns import local_dates

SOLSTICES = {"June": (6, 21), "December": (12, 21)}
PEAK_QUANTILE = 0.99
LARGEST_PEAK_RATIO = 3  # Of a benchmark's and the meter's. A quarter-hour's kWh, read as kW, give 4.


def check_meter(station: Station, records: Records, learnt: PlantModel | None, found: Checkup) -> None:
    if records.meter.empty:
        return
    days = meter_days({station.id: learnt} if learnt else {}, records)
    days = every_day(
        days.assign(meter_flag=days["meter_flag"].astype(object) if learnt else ""), "meter_flag"
    )
    section, last = found.section("meter"), days.tail(SHOWN_DAYS)
    section.facts["range"] = date_range(days["date"])
    columns = {"date": last["date"].dt.strftime("%Y-%m-%d"), "kWh": last["energy_kwh"].map(amount)}
    if last["expected_kwh"].notna().any():
        columns["for its weather"] = last["expected_kwh"].map(amount)
    section.table = pd.DataFrame(columns | {"flag": last["meter_flag"].replace(GOOD, "")})
    if learnt:
        section.facts["days"] = tally(days["meter_flag"])
    else:
        found.warnings.append("the meter has shown no power yet; check meter.column")
    found.warnings += [
        f"{text}. Until then, forecasts are degraded"
        for text in plant_contradictions(station, learnt, records.meter)
    ]


def check_plant(station: Station, learnt: PlantModel | None, now: datetime, found: Checkup) -> None:
    """The plant as stated and as learnt. Forecasts use the learnt one, once there is one."""
    today = local_date(station.timezone, now)
    plants = {
        name: plant for name, plant in {"stated": stated_plant(station), "learnt": learnt}.items() if plant
    }
    for name, plant in plants.items():
        facts, (now_kwh, *solstice_kwh) = found.section("plant").facts, _clear_days_kwh(station, plant, today)
        seasons = (f"{figure(kwh)} in {month}" for month, kwh in zip(SOLSTICES, solstice_kwh, strict=True))
        facts[name] = plant.describe()
        facts["clear day" if len(plants) == 1 else f"clear day, {name}"] = (
            f"{figure(now_kwh)} kWh today; {', '.join(seasons)}"
        )
        found.clear_day_kwh = now_kwh


def _clear_days_kwh(station: Station, plant: PlantModel, today: date) -> list[float]:
    dates = pd.to_datetime([today, *(date(today.year, *solstice) for solstice in SOLSTICES.values())])
    days = pd.DataFrame({"station": station_column([station.id], len(dates)), "date": dates})
    sky = clear_sky_quarters({station.id: station}, days)
    power_kw = pd.Series(clear_day_kw({station.id: plant}, sky))
    return (power_kw.groupby(sky["day"]).sum() / QUARTERS_PER_HOUR).tolist()


def check_limits(station: Station, limits: pd.DataFrame, now: datetime, found: Checkup) -> None:
    if "availability" not in found.sections:
        return
    section = found.section("availability")
    coming = limits[limits["end"] > now].sort_values("start") if len(limits) else limits
    section.facts["limits"] = f"{len(limits)}, of which {len(coming)} now or ahead"
    if len(coming):
        shown = coming.head(SHOWN_DAYS)
        times = {
            heading: shown[name].dt.tz_convert(station.timezone).dt.strftime("%Y-%m-%d %H:%M %Z")
            for heading, name in (("from", "start"), ("to", "end"))
        }
        section.table = pd.DataFrame(times | {"kW": shown["limit_kw"].map(figure)})


def check_benchmark(
    key: str, rows: pd.DataFrame, station: Station, meter: pd.DataFrame, leads: Sequence[Lead], found: Checkup
) -> None:
    if key not in found.sections:
        return
    if rows.empty or rows[POWER].isna().all():
        found.warnings.append(f"{key} has no forecast yet")
        return
    dates = pd.Series(local_dates(station.timezone, rows["start"]))
    peak_kw = float(rows[POWER].quantile(PEAK_QUANTILE))
    found.section(key).facts |= {
        "range": date_range(dates),
        "issues": str(rows["available_at"].nunique()),
        "peaks": f"about {figure(peak_kw)} kW",
    }
    if leads and not any((rows["available_at"].array <= lead.slot_times(dates)).any() for lead in leads):
        found.warnings.append(
            f"{key}: every forecast became available after the slots for its day, so none will be scored; "
            "check available_utc, or add a later slot"
        )
    measured_kw = float(meter.loc[~meter["daily"], POWER].quantile(PEAK_QUANTILE)) if len(meter) else 0
    if measured_kw > 0 and not 1 / LARGEST_PEAK_RATIO < peak_kw / measured_kw < LARGEST_PEAK_RATIO:
        found.warnings.append(
            f"{key}: its peaks are about {figure(peak_kw)} kW, and the meter's {figure(measured_kw)} kW; "
            "check its unit"
        )
