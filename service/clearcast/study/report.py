"""A backtest as one self-contained HTML page."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from clearcast.scoring.classes import DRAWS, FEWEST_BLOCKS, Skill
from clearcast.study import plots, report_method
from clearcast.study.layout import LeadKey, counted
from clearcast.study.pages import write_page
from clearcast.study.report_classes import ClassDetails, class_details
from clearcast.study.results import Results
from clearcast.study.standings import Standing, by_topic, topic_title

WHOLE_SHARE = 0.9  # A reference with fewer of the days is not plotted beside scores of them all.
PLOTTED_DAYS, MOST_PLOTTED_OWNERS = 4, 4
# A scale of skills shows a little either side of zero, and stops before one outlier squeezes the rest.
LEAST_SKILL_SHOWN, LOWEST_SKILL_SHOWN = 0.05, -1


@dataclass(frozen=True)
class Topic:
    title: str
    standings: Sequence[Standing]  # One for each lead.
    headline: Standing | None
    picture: str
    not_plotted: list[str]  # References that lack too many of the days.


def write_report(results: Results, path: Path) -> None:
    requests, outcome = results.requests, results.outcome
    dates = [one.sums["date"] for one in outcome.power.values() if len(one.sums)]
    dates += [results.scored_days["date"]] * bool(len(results.scored_days))
    stations = list(outcome.trained)
    topics = [_topic(results, standings) for standings in by_topic(results.standings)]
    write_page(
        "report.html",
        path,
        results=results,
        subject=stations[0] if len(stations) == 1 else counted(len(stations), "station"),
        first=min(one.min() for one in dates).date(),
        last=max(one.max() for one in dates).date(),
        topics=topics,
        power_pictures=_power_pictures(results),
        class_details=_class_details(results),
        method=report_method.method(results),
        station_sheet=report_method.station_sheet(results) if len(requests) else None,
        class_models=report_method.class_models(results),
        power_models=report_method.power_models(results),
        extent=_extent,
        draws=DRAWS,
        fewest_blocks=FEWEST_BLOCKS,
        fewest_in_band=plots.FEWEST_IN_BAND,
        plotted_days=PLOTTED_DAYS,
    )


def _topic(results: Results, standings: Sequence[Standing]) -> Topic:
    measure = standings[0].measure
    by_lead, not_plotted = {}, set()
    for one in standings:
        whole = {it.reference: it.theirs for it in one.verdicts if it.days >= one.days * WHOLE_SHARE}
        by_lead[_short_label(one.lead)] = {measure.ours: one.ours} | whole
        not_plotted |= {it.reference for it in one.verdicts} - whole.keys()
    picture = plots.by_lead(
        pd.DataFrame.from_dict(by_lead, "index").reindex(list(by_lead)), measure.name, measure.form
    )
    return Topic(
        topic_title(standings), standings, _headline(results, standings), picture, sorted(not_plotted)
    )


def _short_label(lead: LeadKey) -> str:
    return f"{lead.lead_minutes} min" if lead.lead_minutes else f"{lead.slot}\nday +{lead.days_ahead}"


def _headline(results: Results, standings: Sequence[Standing]) -> Standing | None:
    """Of the first slot that bids, or else of the first slot, at its shortest lead. Updates have none."""
    slots = [slot.name for slot in sorted(results.config.slots, key=lambda slot: slot.bid is None)]
    whole_days = [one for one in standings if not one.lead.lead_minutes]
    return min(whole_days, key=lambda one: slots.index(one.lead.slot), default=None)


def _class_details(results: Results) -> dict[LeadKey, ClassDetails]:
    groups = results.scored_days.groupby(["slot", "days_ahead"])
    by_lead = {LeadKey(*key): rows for key, rows in groups}  # type: ignore[arg-type]
    return {lead: class_details(by_lead[lead]) for lead in sorted(by_lead, key=results.lead_order)}


def _power_pictures(results: Results) -> dict[str, str]:
    """By title: the last measured days of a few portfolios and plants, at the first lead."""
    config, pictures = results.config, dict[str, str]()
    for name in sorted(results.outcome.power, key=lambda name: name in config.by_id):
        table = results.outcome.power[name].intervals
        if table.empty or len(pictures) == MOST_PLOTTED_OWNERS:
            continue
        table = table[~table["update"]]
        if (table["measured"] > 0).any():
            lead = LeadKey(table["slot"].iloc[0], table["days_ahead"].iloc[0])
            last = table.loc[table["measured"] > 0, "date"].max()
            shown = table[
                (table["slot"] == lead.slot)
                & (table["days_ahead"] == lead.days_ahead)
                & table["date"].between(last - timedelta(days=PLOTTED_DAYS), last, inclusive="right")
            ].sort_values("start")
            middle = shown["start"] + (shown["end"] - shown["start"]) / 2
            local = middle.dt.tz_convert(config.timezone_of(config.owner(name))).dt.tz_localize(None)
            pictures[f"{name} ({lead})"] = plots.power(shown.set_index(local))
    return pictures


def _extent(skills: Iterable[Skill]) -> tuple[float, float]:
    """The ends of a scale for these skills and their intervals."""
    ends = [-LEAST_SKILL_SHOWN, LEAST_SKILL_SHOWN, *(end for skill in skills for end in astuple(skill))]
    return max(LOWEST_SKILL_SHOWN, np.nanmin(ends)), np.nanmax(ends)
