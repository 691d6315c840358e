"""How the published forecast stands against each reference, on just the days or intervals that both have."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from clearcast.scoring.classes import Skill
from clearcast.scoring.power_scores import PUBLISHED
from clearcast.study.layout import Column, LeadKey, Sheet, figure
from clearcast.study.power_summary import LEAD, Subject, model_rank
from clearcast.study.summary import REFERENCES, skill_of_days


@dataclass(frozen=True)
class Measure:
    name: str
    form: str
    ours: str = PUBLISHED  # What is measured.


CR = Measure("days wrong (CR)", ".1%")
BRIER = Measure("Brier score", ".3f")
MAE = Measure("MAE as a share of capacity", ".2%")
COST = Measure("imbalance cost", "amount", ours="the bid")


@dataclass(frozen=True)
class Verdict:
    reference: str
    days: int  # Of all stations.
    ours: float
    theirs: float
    skill: Skill


@dataclass(frozen=True)
class Standing:
    """Of one subject's forecasts for one lead, by one measure."""

    subject: str
    measure: Measure
    lead: LeadKey
    days: int
    ours: float  # On all of its days.
    verdicts: Sequence[Verdict]
    inside: float = math.nan  # The share between P10 and P90.


def judge(skill: Skill) -> Literal["better", "worse", "unsure", "few", "undefined"]:
    """By its interval; `few` if the days are too few for one. There is no skill over a perfect reference."""
    if math.isnan(skill.value):
        return "undefined"
    if not skill.low <= skill.high:
        return "few"
    return "better" if skill.low > 0 else "worse" if skill.high < 0 else "unsure"


def interval_text(skill: Skill) -> str:
    if (word := judge(skill)) in ("few", "undefined"):
        return "too few days" if word == "few" else "–"
    return f"{figure(skill.low, '+z.1%')} to {figure(skill.high, '+z.1%')}"


def class_standings(scored: pd.DataFrame) -> Iterator[Standing]:
    """`scored` is as from `summary.scored_days`. Only climatology has probabilities to compare."""
    for key, rows in scored[scored["model"] == PUBLISHED].groupby(["slot", "days_ahead"]):
        lead, two, three = LeadKey(*key), rows[rows["classes"] == 2], rows[rows["classes"] == 3]  # type: ignore[arg-type]
        for subject, measure, days, loss, references in (
            ("Two classes", CR, two, "wrong", REFERENCES),
            ("Three classes", CR, three, "wrong", REFERENCES),
            ("Probabilities of two classes", BRIER, two, "brier", ("climatology",)),
        ):
            verdicts = [
                _verdict(
                    name, days.assign(ours=days[loss], theirs=days[f"{name}_{loss}"]).dropna(subset="theirs")
                )
                for name in references
                if days[f"{name}_{loss}"].notna().any()
            ]
            inside = _mean_of_stations(days, "inside") if measure is BRIER else math.nan
            yield Standing(subject, measure, lead, len(days), _mean_of_stations(days, loss), verdicts, inside)


def power_standings(subject: Subject, sums: pd.DataFrame) -> Iterator[Standing]:
    """`sums` are as from `power_summary.daily_power_sums`."""
    for key, rows in sums[sums["station"].isin(subject.owners)].groupby(LEAD):
        lead, own = LeadKey(*key), rows[rows["compared"] == PUBLISHED]  # type: ignore[arg-type]
        pairs = {
            name: _side_by_side(rows[rows["compared"] == name])
            for name in sorted(sorted(set(rows["compared"]) - {PUBLISHED}), key=model_rank)
        }
        by_station = own.groupby("station")[["inside_hours", "band_hours"]].sum()
        inside = (by_station["inside_hours"] / by_station["band_hours"]).mean()
        errors = _weighted(own.assign(theirs_absolute_error_kwh=0), MAE)
        verdicts = [_verdict(name, _weighted(pair, MAE)) for name, pair in pairs.items()]
        yield Standing(
            subject.title, MAE, lead, len(own), _mean_of_stations(errors, "ours"), verdicts, inside
        )
        if own["bid_hours"].any():
            pairs = {"P50": own.assign(theirs_bid_cost=own["p50_cost"]), **pairs}
            verdicts = [_verdict(name, _weighted(pair, COST)) for name, pair in pairs.items()]
            yield Standing(subject.title, COST, lead, len(own), own["bid_cost"].sum(), verdicts)


def _side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """One comparison's published sums, with the reference's under the prefix `theirs_`."""
    ours = rows["model"] == PUBLISHED
    theirs = rows[~ours].set_index(["station", "date"])[["absolute_error_kwh", "bid_cost"]]
    return rows[ours].join(theirs.add_prefix("theirs_"), on=["station", "date"])


def _weighted(pair: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Adds the daily losses `ours` and `theirs`, scaled so that `_mean_of_stations` gives the measure."""
    by_station = pair.groupby("station")
    if measure is COST:  # Which is a total.
        column, weight = "bid_cost", by_station["days"].transform("sum") * by_station.ngroups
    else:
        column, weight = (
            "absolute_error_kwh",
            1 / (by_station["hours"].transform("mean") * pair["capacity_kw"]),
        )
    return pair.assign(ours=pair[column] * weight, theirs=pair[f"theirs_{column}"] * weight)


def _verdict(reference: str, days: pd.DataFrame) -> Verdict:
    """`days` has `station`, `date`, and the losses `ours` and `theirs`."""
    ours, theirs = (_mean_of_stations(days, name) for name in ("ours", "theirs"))
    return Verdict(reference, len(days), ours, theirs, skill_of_days(days, days["ours"], days["theirs"]))


def _mean_of_stations(days: pd.DataFrame, column: str) -> float:
    return float(days.groupby("station")[column].mean().mean())


def by_topic(standings: Sequence[Standing]) -> list[list[Standing]]:
    """Those of one subject and measure together. Each slot of updates is a topic of its own."""
    topics: dict[tuple[str, Measure, str], list[Standing]] = {}
    for one in standings:
        topics.setdefault(
            (one.subject, one.measure, one.lead.slot if one.lead.lead_minutes else ""), []
        ).append(one)
    return list(topics.values())


def topic_title(topic: Sequence[Standing]) -> str:
    first = topic[0]
    return f"{first.subject}{', updates' if first.lead.lead_minutes else ''}: {first.measure.name}"


def verdict_sheet(topic: Sequence[Standing]) -> Sheet:
    measure = topic[0].measure
    rows: list[dict[str, Any]] = [
        vars(verdict)
        | {"section": str(one.lead), "name": verdict.reference}
        | {"value": verdict.skill.value, "interval": interval_text(verdict.skill)}
        for one in topic
        for verdict in one.verdicts
    ]
    columns = (
        Column("days", "days", ",.0f"),
        Column("theirs", "its", measure.form),
        Column("ours", measure.ours, measure.form),
        Column("value", "skill", "+z.1%"),
        Column("interval", "95% interval"),
    )
    return Sheet(topic_title(topic), "against", columns, rows)
