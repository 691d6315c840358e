"""The report's account of how it was made, and of what each model is."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import pandas as pd

from clearcast.config import Classes, Slot, UpdateSlot
from clearcast.forecasting.sky import TRAINING_DAYS
from clearcast.forecasting.station_model import RETRAIN_DAYS
from clearcast.models.catalog import CHALLENGERS, LIVE
from clearcast.scoring.power_scores import DAY_AHEAD
from clearcast.study.backtest_notes import flag_counts, start_text
from clearcast.study.layout import Column, LeadKey, Sheet
from clearcast.study.results import Results

POWER_MODELS = {
    "published": "The distribution of each interval's power that consumers get",
    "persistence": "The last whole day that the meter had shown, at the same time of day",
    "guidance": "The weather model's forecast, uncorrected, through the stated plant, or else the learnt one",
    "P50": "Bidding the published median in place of the bid",
    DAY_AHEAD: "The median of the newest forecast of the whole day",
}
BENCHMARK = "A forecast from elsewhere, by what it had last said at the same issue time"
STATION_COLUMNS = (
    Column("data", "data"),
    Column("scored", "scored"),
    Column("days", "days with a class", ",.0f"),
    Column("without", "days without"),
    Column("first_days", "days in the first fit", ",.0f"),
    Column("fits", "fits", ",.0f"),
    Column("capacity_kw", "capacity, kW", "amount"),
)


def method(results: Results) -> list[tuple[str, str]]:
    """Terms and their descriptions."""
    config, trained = results.config, results.outcome.trained
    refits = (
        f"Refitted every {RETRAIN_DAYS} days as in the service, and daily while a plant is new."
        if results.plan.weekly
        else "Fitted once, before the first forecast, though the service refits."
    )
    slots: list[Slot | UpdateSlot] = [*config.slots, *config.update_slots]
    thresholds = {one.classes for one in trained.values()}
    return [
        ("Version", f"Clearcast {version('clearcast')}"),
        *((f"Slot {slot.name}", _slot_text(slot)) for slot in slots),
        (
            "Scoring",
            f"Begins {start_text(results.start)}. Each forecast saw only what was known at its slot.",
        ),
        ("Training", f"{refits} A fit takes at most the {TRAINING_DAYS:,} days before it."),
        ("Thresholds", _thresholds_text(*thresholds) if len(thresholds) == 1 else "By station; see below."),
    ]


def _slot_text(slot: Slot | UpdateSlot) -> str:
    if isinstance(slot, Slot):
        days = ", ".join(LeadKey(slot.name, ahead).ahead for ahead in slot.days_ahead)
        text = f"At {slot.at:%H:%M} {slot.timezone or 'local time'}: {days}."
    else:
        text = f"Every {slot.every_minutes} minutes while the sun is up: the rest of the day."
    if slot.bid:
        text += (
            f" A MWh too little costs {slot.bid.short_cost:g} and one too much {slot.bid.long_cost:g}, "
            f"so the bid is the {slot.bid.quantile_level:.0%} quantile."
        )
    return text


def _thresholds_text(in_turn: tuple[Classes, ...]) -> str:
    return ", then ".join(
        f"two classes at {one.two[0]:g}, three at {one.three[0]:g} and {one.three[1]:g}" for one in in_turn
    )


def station_sheet(results: Results) -> Sheet:
    differ = len({one.classes for one in results.outcome.trained.values()}) > 1
    columns = (*STATION_COLUMNS, *([Column("thresholds", "thresholds")] if differ else ()))
    shown = columns if results.outcome.power else [one for one in columns if one.name != "capacity_kw"]
    return Sheet("Stations", "station", shown, list(_station_rows(results)))


def _station_rows(results: Results) -> Iterator[dict[str, Any]]:
    outcome = results.outcome
    for requests in outcome.requests:
        name = requests["station"].iloc[0]
        trained, power, span = outcome.trained[name], outcome.power.get(name), outcome.data[name].span
        scored = pd.DatetimeIndex(requests.loc[requests["index"].notna(), "date"].unique())
        yield {
            "section": "",
            "name": name,
            "data": " to ".join(map(str, span or ())),
            "scored": f"{scored.min().date()} to {scored.max().date()}" if len(scored) else "–",
            "days": len(scored),
            "without": flag_counts(requests) or "–",
            "first_days": trained.first_days,
            "fits": trained.fits,
            "capacity_kw": (power and power.capacity_kw) or float("nan"),
            "thresholds": _thresholds_text(trained.classes),
        }


def class_models(results: Results) -> list[tuple[str, str]]:
    described = LIVE | {name: entry.description for name, entry in CHALLENGERS.items()}
    scored = set(results.scored_days["model"])
    return [(name, text) for name, text in described.items() if name in scored]


def power_models(results: Results) -> list[tuple[str, str]]:
    subjects = {subject.title for subject in results.power_subjects}
    of_power = [one for one in results.standings if one.subject in subjects]
    names = ["published"] * bool(of_power) + [
        verdict.reference for one in of_power for verdict in one.verdicts
    ]
    return [(name, POWER_MODELS.get(name, BENCHMARK)) for name in dict.fromkeys(names)]
