"""The settings that a user's file seems to need, for `clearcast init`."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from clearcast.config import Station
from clearcast.config.sources import Table, TableMeter, TableSource
from clearcast.series.quantities import ENERGY_UNITS
from clearcast.series.samples import Samples
from clearcast.sources import read_meter, read_source
from clearcast.sources.base import Fetched, NotATable, SourceError
from clearcast.sources.counters import RunningTotal
from clearcast.sources.stamps import UnclearOrder
from clearcast.sources.survey.choice import Choice, Role, choose
from clearcast.sources.survey.columns import Settings, find_columns
from clearcast.sources.survey.sun import likely_unit, noon_error_s
from clearcast.sources.table.files import find, unpacked
from clearcast.sources.table.layout import UnknownUnit, check_rows
from clearcast.sources.table.text import read_head
from clearcast.sources.units import OUTPUT, RATES
from clearcast.times import HOUR_S, MINUTE_S, ONE_DAY, zone_info

# How the files of pvlib's formats begin.
_FORMATS = {
    "nsrdb": rb"Source,Location ID,",
    "tmy3": rb".*\nDate \(MM/DD/YYYY\),Time \(HH:MM\),ETR",
    "surfrad": rb".*\n[-\d. ]+ m version \d",
    "bsrn": rb"\*[UC]0001",
    "epw": rb"LOCATION,",
    "pvgis": rb"Latitude \(decimal degrees\):",
    "cams": rb"# Coding: utf-8\s+# File format",
}
# To judge the clock by while the unit is not known: a rate, and for a counter an amount.
_TRIAL_UNITS = {"source": ("kW/m2", "kWh/m2"), "meter": ("kW", "kWh")}
_CLOCK_SETTINGS = ("stamp", "stamp_timezone", "date_order")  # A sensor shows them better than a plant does.
JUDGED_STEP_S = 1800  # At shorter steps a stamp's meaning is lost in the scatter of noon, and hardly matters.
# A setting must put noon better than the plainer ones before it by more than chance. A plant's noon also
# moves with the way that it faces.
OPTION_MARGIN_S, ZONE_MARGIN_S = MINUTE_S, {"source": 5 * MINUTE_S, "meter": 40 * MINUTE_S}
NOON_LIMIT_S = {"source": HOUR_S, "meter": 2.5 * HOUR_S}


@dataclass
class Survey:
    role: Role  # The station's key that the settings go under.
    settings: Settings
    judged: dict[str, str] = field(default_factory=dict)  # Settings that the values suggest, and why.
    problem: str | None = None  # What could not be told.
    fetched: Fetched | None = None

    def attempt(self, station: Station, now: float, **more: Any) -> Fetched:
        kind, read = (TableMeter, read_meter) if self.role == "meter" else (TableSource, read_source)
        return read(station.model_copy(update={self.role: kind(**self.settings | more)}), {}, now)


def survey(given: Settings, role: Role | None, station: Station, now: float) -> list[Survey]:
    """Add to the `given` settings of a table: for a sensor, a meter, or both if the file holds both.

    Raises SourceError if there is no such table.
    """
    choice = _choice(given, role, station.timezone, now)
    found = _settle(choice, given, station, now)
    if choice.meter_beside is None or found.problem:
        return [found]
    clock = {name: value for name, value in found.settings.items() if name in _CLOCK_SETTINGS}
    meter = _settle(Choice("meter", choice.meter_beside), given | clock, station, now)
    meter.settings = {
        name: value for name, value in meter.settings.items() if name not in _CLOCK_SETTINGS
    } | clock
    meter.judged = {name: why for name, why in meter.judged.items() if name not in _CLOCK_SETTINGS}
    return [found] if meter.problem else [found, meter]


def _settle(choice: Choice, given: Settings, station: Station, now: float) -> Survey:
    where = {"where": choice.settings["where"]} if "where" in choice.settings else {}
    found = Survey(choice.role, given | choice.settings | given | where, problem=choice.problem)
    if found.problem:
        return found
    try:
        if "format" not in found.settings:
            _judge_date_order(found, station, now)
            _judge(found, choice.named, station, now)
        found.fetched = found.attempt(station, now)
    except SourceError as error:
        found.problem = str(error)
        if isinstance(error, UnknownUnit) and not choice.named:
            found.problem += f"; for a plant's output, pass --unit with one of {', '.join(OUTPUT.spellings)}"
        return found
    if " or " in (order := found.fetched.how.get("date order", "")):
        found.problem = f"other days cannot be read until you set date_order to {order}"
    elif order:  # The next file may not show it.
        found.settings["date_order"], found.judged["date_order"] = order, "judged by the dates"
    return found


def _choice(given: Settings, role: Role | None, timezone: str, now: float) -> Choice:
    """From the newest file that holds a table; from its longest sheet, if it has several."""
    table = Table(**{name: value for name, value in given.items() if name in Table.model_fields})
    files = find(table, {}, now)
    for file in reversed(files):
        with unpacked(file) as parts:
            heads = []
            for name, part in parts.items():
                with suppress(NotATable):
                    head, content = read_head(part, table, timezone)
                    check_rows(head)
                    heads += [(head, content)] if name == (table.sheet or name) else []
            if heads:
                head, content = max(heads, key=lambda pair: len(pair[0].rows))
                start = next(content.chunks()).removeprefix(b"\xef\xbb\xbf")
                formats = [
                    name for name, form in _FORMATS.items() if role != "meter" and re.match(form, start)
                ]
                return (
                    Choice("source", {"format": formats[0]})
                    if formats
                    else choose(find_columns(head, content, given), given, role)
                )
    raise SourceError(f"{files[-1].name} is empty, or has no rows of stamps and numbers; export it again")


def _judge_date_order(found: Survey, station: Station, now: float) -> None:
    """Where no date shows the order: in one, rows run on from day to day, and in the others they leap."""
    trial = {"unit": _TRIAL_UNITS[found.role][0], "counter": False}
    try:
        found.attempt(station, now, **trial)
    except UnclearOrder:
        unbroken = []
        for order in ("dmy", "mdy", "ymd"):
            with suppress(SourceError):
                samples = found.attempt(station, now, date_order=order, **trial).samples
                if samples and not samples.daily and samples.table["start"].diff().max() < ONE_DAY:
                    days = samples.table["end"].iloc[-1] - samples.table["start"].iloc[0]
                    unbroken += [order] if days > 2 * ONE_DAY else []
        if len(unbroken) == 1:
            found.settings["date_order"] = unbroken[0]
            found.judged["date_order"] = "judged by the run of the days"
    except SourceError:
        pass  # It is met again, and told, when the clock is judged.


def _judge(found: Survey, named: bool, station: Station, now: float) -> None:
    """Settle the clock by solar noon, and a sensor's unstated unit by the clear sky."""
    trial: Settings = {}
    try:
        samples = _judge_clock(found, trial, station, now)
    except RunningTotal:
        found.settings["counter"], found.judged["counter"] = True, "judged by the way the values rise"
        samples = _judge_clock(found, trial, station, now)
    except UnknownUnit:
        trial["unit"] = _TRIAL_UNITS[found.role][bool(found.settings.get("counter"))]
        samples = _judge_clock(found, trial, station, now)
    if samples is None:
        return
    if not trial:
        found.settings.setdefault("unit", samples.unit)
    elif found.role == "source" and samples.unit in RATES:
        unit = likely_unit(samples, station)
        # Unnamed values of the right size could also be a plant's, unless they are finer than a day's.
        if unit and (named or (unit == "W/m2" and not samples.daily)):
            found.settings["unit"], found.judged["unit"] = unit, "judged by the size of the values"


def _judge_clock(found: Survey, trial: Settings, station: Station, now: float) -> Samples | None:
    local = datetime.fromtimestamp(now, zone_info(station.timezone))
    standard = min((f"{local.replace(month=month, day=1):%z}" for month in (1, 7)), key=int)
    clocks: list[Settings] = [{}]
    if "stamp_timezone" not in found.settings:
        clocks += [{"stamp_timezone": f"{standard[:3]}:{standard[3:]}"}, {"stamp_timezone": "UTC"}]
    options: list[tuple[float, Settings, Samples]] = []
    error = None
    for clock in clocks:
        try:
            fetched = found.attempt(station, now, **trial | clock)
        except (RunningTotal, UnknownUnit):
            raise
        except SourceError as refusal:
            error = error or refusal
            continue
        if (samples := fetched.samples) is None or samples.daily:
            return samples
        late_s = noon_error_s(samples, station)
        step_s = (samples.table["end"] - samples.table["start"]).median().total_seconds()
        shifts_s = {"": 0.0}
        if "default" in fetched.how["stamp"] and step_s >= JUDGED_STEP_S:
            shifts_s = {"end": 0, "start": step_s}
            if samples.unit not in ENERGY_UNITS:
                shifts_s["instant"] = step_s / 2
        for stamp, shift_s in shifts_s.items():
            margin_s = OPTION_MARGIN_S * len(options) + ZONE_MARGIN_S[found.role] * bool(clock)
            options.append(
                (abs(late_s + shift_s) + margin_s, clock | ({"stamp": stamp} if stamp else {}), samples)
            )
        if "offset" in fetched.how["stamp"] or not (clock or fetched.how["stamp"].endswith(station.timezone)):
            break  # The file states its zone.
    if error and not options:
        raise error
    cost_s, best, samples = min(options, key=lambda option: option[0])
    if cost_s > NOON_LIMIT_S[found.role] and not error:  # Nothing fits; `clearcast check` will say so.
        cost_s, best, samples = options[0]
    found.settings |= best
    found.judged |= dict.fromkeys(best, "judged by solar noon")
    return samples
