"""A station's days: their classes, and what they say of its settings and its sensor."""

from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.checkup.result import SHOWN_DAYS, Checkup, counted, date_range, every_day, tally
from clearcast.config import Classes, Station
from clearcast.forecasting.sky_days import SEASON_DAYS
from clearcast.forecasting.training import last_arrived_date
from clearcast.quality.findings import sensor_findings
from clearcast.series.classes import LABELS, balanced_classes, classify
from clearcast.series.days import GOOD
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_energy
from clearcast.times import QUARTERS_PER_HOUR, local_date

RULED_OUT_WORDS = {"impossible": "brighter than the sun allows", "stuck": "dark under a high sun"}


def check_days(station: Station, records: Records, now: datetime, found: Checkup) -> None:
    """Without a `source`, the days are the meter's, through its plant."""
    today = {station.id: local_date(station.timezone, now)}
    report = sensor_findings(records.stations, records.days, today)[station.id]
    found.note(report.findings)
    if records.days.empty:
        return
    days = every_day(records.days, "flag")
    section = found.section("source" if station.source else "classes from the meter")
    if station.source:
        section.facts["range"] = date_range(days["date"])
    section.facts["days"] = tally(days["flag"])
    if station.source and (ruled_out := _ruled_out(records.readings)):
        section.facts["left out"] = ruled_out
    if report.clock_error_min is not None and not report.findings:
        section.facts["noon"] = f"{round(report.clock_error_min):+d} min from solar noon"
    if report.sensor_gain is not None and not report.findings:
        section.facts["gain"] = f"{report.sensor_gain:.2f} times that of earlier clear days"

    classes = station.classes
    if station.thresholds == "balanced":
        classes = balanced_classes(days["clearsky_index"].to_numpy()) or classes
    section.facts["thresholds"] = (
        f"{classes.two[0]:g} for 2 classes, {classes.three[0]:g} and {classes.three[1]:g} for 3"
    )
    section.table = _last_days(days.tail(SHOWN_DAYS), classes)
    _check_age(station, days[days["flag"] == GOOD], now, found)


def _ruled_out(readings: pd.DataFrame) -> str:
    lost_h = (readings["measured_share"] - readings["sound_share"]) / QUARTERS_PER_HOUR
    by_fault = lost_h.groupby(readings["fault"], observed=True).sum()
    return ", ".join(
        f"{hours:.2f}".rstrip("0").rstrip(".") + f" h {RULED_OUT_WORDS[str(fault)]}"
        for fault, hours in by_fault.items()
    )


def _last_days(days: pd.DataFrame, classes: Classes) -> pd.DataFrame:
    index = days["clearsky_index"].to_numpy()

    def labels(thresholds: tuple[float, ...]) -> list[str]:
        return [("", *LABELS[len(thresholds) + 1])[number] for number in classify(index, thresholds)]

    columns = {
        "date": days["date"].dt.strftime("%Y-%m-%d"),
        "Wh/m²": ["" if np.isnan(wh_m2) else f"{wh_m2:.0f}" for wh_m2 in days["ghi_wh_m2"]],
        "index": ["" if np.isnan(value) else f"{value:.2f}" for value in index],
        "2 classes": labels(classes.two),
        "3 classes": labels(classes.three),
        "flag": days["flag"].astype(str).replace(GOOD, ""),
    }
    return pd.DataFrame(columns)


def _check_age(station: Station, good: pd.DataFrame, now: datetime, found: Checkup) -> None:
    if len(good) < SEASON_DAYS:
        found.warnings.append(
            f"forecasts are marked degraded until there are {SEASON_DAYS} good days, "
            f"{counted(SEASON_DAYS - len(good), 'day')} more; older data would count"
        )
    expected = pd.Timestamp(last_arrived_date(station, station.delay_hours, now)).as_unit("s")
    if good.empty or good["date"].iloc[-1] >= expected:
        return
    if not clear_sky_energy({station.id: station}, good.tail(1).assign(date=expected))["no_sun"].iloc[0]:
        feed = "source" if station.source else "meter"
        found.warnings.append(
            f"the last good day is {good['date'].iloc[-1]:%Y-%m-%d}, not {expected:%Y-%m-%d}; if the "
            f"{feed} is always this late, set its delay_hours"
            + ("" if station.guidance else " and add guidance")
        )
