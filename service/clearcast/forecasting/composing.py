"""From forecasts to the messages that consumers get. `clearcast.messages` describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from clearcast.config import BaseSlot, Classes
from clearcast.config.slots import USUAL_PERCENTILES
from clearcast.forecasting.day_ahead import DayForecasts
from clearcast.forecasting.schedule import ON_TIME, Lead
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import PortfolioTotal, day_energy, share_bid, summarise_energy, summarise_power
from clearcast.series.classes import LABELS
from clearcast.tables import Floats
from clearcast.times import iso_utc
from clearcast.times.columns import iso_moments

Message = dict[str, Any]
Figures = dict[str, float]
SCHEMA = 1
USUAL = tuple(f"p{percentile}" for percentile in USUAL_PERCENTILES)
PROBABILITY_DECIMALS, INDEX_DECIMALS, POWER_DECIMALS = 4, 3, 3


@dataclass(frozen=True)
class Issue:
    """One forecast of a station or a portfolio that is to be issued."""

    owner: str
    lead: Lead
    date: date
    later_slots: int = 0  # How many others are forecasting the same day at this moment.

    @property
    def id(self) -> str:
        return f"{self.owner}_{self.date}_{self.lead.slot.name}_d{self.lead.days_ahead}"

    def head(self, kind: str) -> Message:
        """`kind` is `station` or `portfolio`."""
        slot = {"slot": self.lead.slot.name, "days_ahead": self.lead.days_ahead, "date": str(self.date)}
        return {"schema": SCHEMA, "id": self.id, kind: self.owner} | slot

    def issued_at(self, now: datetime) -> datetime:
        """Consumers go by the later one, so two forecasts of one day must not tie."""
        return now - timedelta(seconds=self.later_slots)

    def is_late(self, now: datetime) -> bool:
        return now > self.lead.slot_time(self.date) + ON_TIME


def status(reasons: Sequence[str]) -> Message:
    return {"status": "degraded" if reasons else "ok", "reasons": list(dict.fromkeys(reasons))}


def station_messages(
    forecasts: DayForecasts,
    published: pd.DataFrame,
    issues: Sequence[Issue],
    classes: Mapping[str, Classes],
    findings: Mapping[str, Sequence[str]],
    now: datetime,
) -> list[Message]:
    """One for each request, which `issues` name.

    `published` has that model's rows of `class_forecasts`, and `findings` each station's further reasons.
    """
    days = forecasts.sky.days
    last_observed = np.datetime_as_string(days["last_observed_date"].to_numpy(), "D").tolist()
    sky = _sky_fields(
        published, days["ghi_clear_wh_m2"].to_numpy(), [classes[issue.owner] for issue in issues]
    )
    profiles = ghi_profiles(forecasts.ghi)
    energies: dict[int, Figures] = {}
    if scenarios := forecasts.scenarios:
        slots = [issue.lead.slot for issue in issues]
        energies = add_power(profiles, scenarios.forecast, day_energy(scenarios), slots)

    messages = []
    for request, issue in enumerate(issues):
        message = issue.head("station") | {
            "issued_at": iso_utc(issue.issued_at(now)),
            "last_observed_date": None if last_observed[request] == "NaT" else last_observed[request],
            **status([*forecasts.reasons[request], *findings.get(issue.owner, ())]),
            "late": issue.is_late(now),
            **sky.get(request, _DARK),
            "energy_kwh": energies.get(request),
            "profile": profiles[request],
        }
        messages.append(message if request in sky else _without_sun(message, findings.get(issue.owner, ())))
    return messages


_DARK = dict.fromkeys(("two_class", "three_class", "index")) | {"ghi_wh_m2": dict.fromkeys(USUAL, 0.0)}


def _without_sun(message: Message, findings: Sequence[str]) -> Message:
    """Polar night needs no data, but a wrong latitude would feign it."""

    def zero(figures: Figures | None) -> Figures | None:
        return figures and dict.fromkeys(figures, 0.0)

    profile = [
        row | {name: zero(row[name]) for name in ("ghi_w_m2", "power_kw")} for row in message["profile"]
    ]
    dark = {"status": "no_sun", "reasons": list(findings), "energy_kwh": zero(message["energy_kwh"])}
    return message | dark | {"profile": profile}


def _sky_fields(
    published: pd.DataFrame, ghi_clear_wh_m2: Floats, classes: Sequence[Classes]
) -> dict[int, Message]:
    """By request."""
    request = published["request"].to_numpy()
    index = published[[f"index_{name}" for name in USUAL]].set_axis(list(USUAL), axis="columns")
    indices, totals = figures(index, INDEX_DECIMALS), figures(index.mul(ghi_clear_wh_m2[request], axis=0), 0)
    fields: dict[int, Message] = {number: {} for number in request.tolist()}
    for count, key in ((2, "two"), (3, "three")):
        probabilities = published[[f"p{n}_of_{count}" for n in range(1, count + 1)]].to_numpy()
        # Rounded as running totals, so that they still add up to 1 and both sets agree.
        below = probabilities.cumsum(axis=1).round(PROBABILITY_DECIMALS)
        rounded = np.diff(below, prepend=0).round(PROBABILITY_DECIMALS).tolist()
        for number, chosen, row in zip(fields, published[f"class_{count}"].tolist(), rounded, strict=True):
            fields[number][f"{key}_class"] = {
                "class": chosen,
                "label": LABELS[count][chosen - 1],
                "probabilities": row,
                "thresholds": getattr(classes[number], key),
            }
    for one, quantiles, total in zip(fields.values(), indices, totals, strict=True):
        one |= {"index": quantiles, "ghi_wh_m2": total}
    return fields


def figures(table: pd.DataFrame, decimals: int) -> list[Figures]:
    """Each row, with P10, P50 and P90 first."""
    names = [*USUAL, *table.columns.drop(list(USUAL))]
    values = table[names].to_numpy(float)
    if not np.isfinite(values).all():
        raise ValueError("a forecast is not finite")
    return [dict(zip(names, row, strict=True)) for row in (values.round(decimals) + 0.0).tolist()]


def bare_profiles(forecast: IntervalForecast) -> dict[int, list[Message]]:
    """By request: each interval's `start` and `end`."""
    start, end = (iso_moments(forecast.intervals[name]) for name in ("start", "end"))
    rows = [{"start": one, "end": other} for one, other in zip(start, end, strict=True)]
    return {request: rows[span] for request, span in forecast.request_rows().items()}


def ghi_profiles(ghi: IntervalForecast) -> dict[int, list[Message]]:
    """By request, still without power."""
    profiles = bare_profiles(ghi)
    quantiles = ghi.at([percentile / 100 for percentile in USUAL_PERCENTILES]).set_axis(list(USUAL), axis=1)
    rows = (row for profile in profiles.values() for row in profile)
    for row, values in zip(rows, figures(quantiles, 1), strict=True):
        row["ghi_w_m2"], row["power_kw"] = values, None
    return profiles


def add_power(
    profiles: Mapping[int, list[Message]],
    power: IntervalForecast,
    energy: IntervalForecast,
    slots: Sequence[BaseSlot],
) -> dict[int, Figures]:
    """Put `power_kw` into each request's profile as its slot asks, and return each one's `energy_kwh`."""
    energies = {}
    for slot in {slot.name: slot for slot in slots}.values():
        served = np.array([one.name == slot.name for one in slots])
        own_power, own_energy = (
            one.take(served[one.intervals["request"].to_numpy()]) for one in (power, energy)
        )
        if not len(own_power.intervals):
            continue
        by_interval = figures(summarise_power(own_power, slot), POWER_DECIMALS)
        by_day = figures(summarise_energy(own_energy, own_power, slot), POWER_DECIMALS)
        for (request, span), day in zip(own_power.request_rows().items(), by_day, strict=True):
            energies[request] = day
            for row, values in zip(profiles[request], by_interval[span], strict=True):
                row["power_kw"] = values
    return energies


def portfolio_message(issue: Issue, forecast: PortfolioTotal, members: Message, now: datetime) -> Message:
    """`members` has `status`, `reasons`, `filled` and `left_out`."""
    slot, profiles = issue.lead.slot, bare_profiles(forecast.power)
    energies = add_power(profiles, forecast.power, forecast.energy(), [slot])
    schedule_kw = forecast.member_means
    if slot.bid:
        bid_kw = pd.Series([row["power_kw"]["bid"] for row in profiles[0]])
        schedule_kw = share_bid(forecast, bid_kw, resolution_kw=10**-POWER_DECIMALS)
    return issue.head("portfolio") | {
        "timezone": issue.lead.timezone,
        "issued_at": iso_utc(issue.issued_at(now)),
        **members,
        "late": issue.is_late(now),
        "energy_kwh": energies[0],
        "profile": profiles[0],
        "schedule_kw": dict(
            zip(schedule_kw, schedule_kw.to_numpy().round(POWER_DECIMALS).T.tolist(), strict=True)
        ),
    }
