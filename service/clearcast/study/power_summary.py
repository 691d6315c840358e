"""A backtest's scores of power and money, for each plant and portfolio and for the plants together."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from clearcast.config import Config
from clearcast.scoring.power_scores import DAY_AHEAD, PUBLISHED, SUM_COLUMNS, power_scores
from clearcast.study.backtest_power import PowerResult
from clearcast.study.layout import SAME_DAYS, Column, LeadKey, Sheet
from clearcast.tables import concat_stations

LEAD = list(LeadKey._fields)
_ROW = [*LEAD, "compared", "model"]
_ADDED_UP = [
    "days",
    "intervals",
    "bid_cost",
    "p50_cost",
]  # Over several plants. Their other scores are means.
_FIRST_MODELS = (PUBLISHED, DAY_AHEAD, "persistence", "guidance")  # The benchmarks follow.

DAYS = Column("days", "days", ",.0f")
KW_COLUMNS = (
    DAYS,
    Column("mae_kw", "MAE\nkW", "amount"),
    Column("rmse_kw", "RMSE\nkW", "amount"),
    Column("bias_kw", "bias\nkW", "+amount"),
    Column("pinball_kw", "pinball\nkW", "amount"),
    Column("day_mae_kwh", "day's MAE\nkWh", "amount"),
)
SHARE_COLUMNS = (
    Column("mae_of_capacity", "MAE", ".2%"),
    Column("rmse_of_capacity", "RMSE", ".2%"),
    Column("bias_of_capacity", "bias", "+z.2%"),
    Column("pinball_of_capacity", "pinball", ".2%"),
    Column("coverage", "time in\nP10-P90", ".1%"),
    Column("day_coverage", "days in\nP10-P90", ".1%"),
)


@dataclass(frozen=True)
class Subject:
    """A plant, a portfolio, or several plants taken together."""

    title: str
    owners: tuple[str, ...]


def daily_power_sums(results: Mapping[str, PowerResult]) -> pd.DataFrame:
    """All the results' `sums`, with each row's `capacity_kw`."""
    sums = concat_stations(one.sums.assign(capacity_kw=one.capacity_kw) for one in results.values())
    labels = dict.fromkeys(("station", "slot", "compared", "model"), str)
    return sums.astype(labels | {"capacity_kw": float}) if len(sums) else sums


def subjects_of(config: Config, results: Mapping[str, PowerResult]) -> list[Subject]:
    """The plants together, then each portfolio.

    An error of a day's mean power is far smaller than one of its intervals', so the plants that are scored
    by daily totals stand apart.
    """
    kinds: dict[str, list[str]] = {"": [], " (daily totals)": []}
    portfolios = []
    for name, result in results.items():
        if len(result.sums):
            kind = "" if result.intervals["measured"].notna().any() else " (daily totals)"
            if name in config.by_id:
                kinds[kind].append(name)
            else:
                portfolios.append(Subject(f"Portfolio {name}{kind}", (name,)))
    plants = [
        Subject(f"{len(names)} plants{kind}" if names[1:] else f"Plant {names[0]}{kind}", tuple(names))
        for kind, names in kinds.items()
        if names
    ]
    return plants + portfolios


def scores_by_owner(results: Mapping[str, PowerResult], sums: pd.DataFrame) -> pd.DataFrame:
    """The fields of `PowerScores` and `day_coverage`, by `station`, lead, `compared` and `model`."""
    totals = sums.groupby(["station", *_ROW], sort=False)[list(SUM_COLUMNS)].sum().reset_index()
    scores = [
        asdict(power_scores(row, results[row["station"]].capacity_kw))  # type: ignore[arg-type]
        for row in totals.to_dict("records")
    ]
    table = pd.concat([totals[["station", *_ROW]], pd.DataFrame(scores, dtype=float)], axis="columns")
    return table.merge(_day_coverage(results), how="left", on=["station", *_ROW])


def _day_coverage(results: Mapping[str, PowerResult]) -> pd.DataFrame:
    """The share of whole days whose energy lay between its P10 and P90."""
    needed = ["station", *LEAD, "measured", "p10", "p90", "daylight"]
    days = concat_stations(one.days for one in results.values()).reindex(columns=needed)
    days = days[days["measured"].notna() & days["daylight"]].astype({"station": str, "slot": str})
    days["day_coverage"] = days["measured"].between(days["p10"], days["p90"])
    shares = days.groupby(["station", *LEAD])[["day_coverage"]].mean().reset_index()
    return shares.assign(compared=PUBLISHED, model=PUBLISHED)


def scores_of(subject: Subject, by_owner: pd.DataFrame) -> pd.DataFrame:
    """By lead: `published`, then each reference, and under one with fewer intervals `published` on those."""
    groups = by_owner[by_owner["station"].isin(subject.owners)].drop(columns="station").groupby(_ROW)
    table = groups.mean().drop(columns=_ADDED_UP).join(groups[_ADDED_UP].sum(min_count=1)).reset_index()
    beside = table["compared"] != table["model"]
    partial = table["intervals"] < table.groupby(LEAD)["intervals"].transform("max")
    table = table.assign(
        name=table["model"].mask(beside, SAME_DAYS), rank=table["compared"].map(model_rank), beside=beside
    )
    return table[partial | ~beside].sort_values([*LEAD, "rank", "compared", "beside"])


def _sheet_rows(subject: Subject, by_owner: pd.DataFrame) -> Iterator[dict[Hashable, Any]]:
    """Updates get one row for each lead; the verdicts have their references."""
    for row in scores_of(subject, by_owner).to_dict("records"):
        lead = LeadKey(*(row[name] for name in LEAD))
        if not lead.lead_minutes:
            yield row | {"section": f"{subject.title}: {lead}"}
        elif row["compared"] == PUBLISHED:
            section = f"{subject.title}: {lead.slot}, published updates"
            yield row | {"section": section, "name": lead.ahead, "day_mae_kwh": math.nan}


def model_rank(model: str) -> int:
    return _FIRST_MODELS.index(model) if model in _FIRST_MODELS else len(_FIRST_MODELS)


def power_sheets(subjects: Sequence[Subject], by_owner: pd.DataFrame) -> list[Sheet]:
    """Each subject's models, in kW and as a share of capacity."""
    rows = [row for subject in subjects for row in _sheet_rows(subject, by_owner)]
    in_kw = (
        "Against the meter, while the sun is up. MAE is of P50; RMSE and bias are of the mean, and a "
        "positive bias is too high; pinball is the mean loss of P10, P50 and P90."
    )
    if any(subject.owners[1:] for subject in subjects):
        in_kw += " Several plants' scores are means over them."
    if any("daily totals" in subject.title for subject in subjects):
        in_kw += " With daily totals, the errors are those of the day's mean power."
    if any(row["name"] == SAME_DAYS for row in rows):
        in_kw += f" The row {SAME_DAYS} is scored on just the intervals of the row above."
    as_share = "Capacity is the stated kWp, or else the learnt one. P10 to P90 should hold 80%."
    return [
        Sheet("Errors of power", "model", KW_COLUMNS, rows, in_kw),
        Sheet("Errors of power as a share of capacity", "model", SHARE_COLUMNS, rows, as_share),
    ]


def plant_sheets(subjects: Sequence[Subject], by_owner: pd.DataFrame) -> list[Sheet]:
    """The whole-day forecasts of each plant that a subject takes together with others."""
    plants = [name for subject in subjects if subject.owners[1:] for name in subject.owners]
    own = by_owner[
        by_owner["station"].isin(plants)
        & (by_owner["compared"] == by_owner["model"])
        & (by_owner["lead_minutes"] == 0)
    ]
    if own.empty:
        return []
    keys, models = ["slot", "days_ahead", "station"], sorted(own["model"].unique(), key=model_rank)
    mae, cost = (
        own.pivot(index=keys, columns="model", values=name) for name in ("mae_of_capacity", "bid_cost")
    )
    table = own[own["model"] == PUBLISHED].set_index(keys)
    table = table.join(mae.add_prefix("mae ")).join(cost.add_prefix("cost ")).sort_index().reset_index()
    rows = [
        row | {"section": str(LeadKey(row["slot"], row["days_ahead"])), "name": row["station"]}
        for row in table.to_dict("records")
    ]
    own_intervals = "Each model is scored on the intervals that it has."
    maes = [Column(f"mae {model}", model, ".2%") for model in models]
    sheets = [
        Sheet("By plant: errors of published power", "plant", KW_COLUMNS, rows),
        Sheet("By plant: the same as a share of capacity", "plant", SHARE_COLUMNS, rows),
        Sheet("By plant: MAE as a share of capacity", "plant", maes, rows, own_intervals),
    ]
    if with_bid := [row for row in rows if pd.notna(row["bid_cost"])]:
        costs = [Column("bid_cost", "bid", "amount"), Column("p50_cost", "P50", "amount")]
        costs += [Column(f"cost {model}", model, "amount") for model in models if model != PUBLISHED]
        sheets.append(Sheet("By plant: imbalance cost", "plant", costs, with_bid, own_intervals))
    return sheets
