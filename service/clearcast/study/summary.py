"""A backtest's class forecasts, boiled down to a row for each slot, lead and model."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from clearcast.scoring.classes import Skill, bootstrap_skill, brier_scores
from clearcast.scoring.errors import METRICS, error_metrics, skill
from clearcast.study.layout import SAME_DAYS, Column, LeadKey, Sheet
from clearcast.tables import Floats
from clearcast.times.columns import day_numbers

KEYS = ["slot", "days_ahead", "model"]
REFERENCES = ("persistence", "guidance", "climatology")
KILO = 1000
_CLASS_SCORES = [f"{score}_{classes}" for classes in (2, 3) for score in ("cr", "brier", "skill")]

CLASS_COLUMNS = (
    Column("days", "days", ",.0f"),
    Column("cr_2", "2-class\nCR"),
    Column("brier_2", "Brier"),
    Column("skill_2", "skill", "+z.1%"),
    Column("cr_3", "3-class\nCR"),
    Column("brier_3", "Brier"),
    Column("skill_3", "skill", "+z.1%"),
    Column("inside", "in P10\nto P90", ".1%"),
)
ABSOLUTE_COLUMNS = (
    Column("mse", "MSE", scale=KILO**-2),
    Column("rmse", "RMSE", scale=1 / KILO),
    Column("mae", "MAE", scale=1 / KILO),
    Column("mabe", "MABE", scale=1 / KILO),
    Column("mbe", "MBE", "+z.3f", 1 / KILO),
    Column("forecast_skill", "forecast\nskill", "+z.1%"),
)
RELATIVE_COLUMNS = (
    Column("nmse", "nMSE"),
    Column("nrmse", "nRMSE", ".1%"),
    Column("nmae", "nMAE, of the\nbrightest day", ".1%"),
    Column("nmbe", "nMBE", "+z.1%"),
    Column("mape", "MAPE", ".1%"),
    Column("smape", "SMAPE", ".1%"),
)


def scored_days(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows with a forecast and a truth, with their losses and the references' on the same day.

    Adds `wrong`, `brier`, `forecast_wh_m2` and `inside`; and the first three again for each of
    `REFERENCES`, as in `persistence_wrong`, NaN where it made no forecast.
    """
    rows = frame.dropna(subset=["forecast", "observed"]).astype({"forecast": int, "observed": int})
    chances = rows[["p1", "p2", "p3"]].fillna({"p3": 0}).to_numpy(float)
    losses = {
        "wrong": (rows["forecast"] != rows["observed"]).to_numpy(float),
        "brier": brier_scores(chances, rows["observed"].to_numpy()),
        "forecast_wh_m2": (rows["index_p50"] * rows["clear_sky_wh_m2"]).to_numpy(float),
    }
    inside = rows["index"].between(rows["index_p10"], rows["index_p90"]).astype(float)
    added: dict[str, Floats] = {**losses, "inside": inside.where(rows["index_p10"].notna()).to_numpy()}
    case = rows.groupby(["slot", "days_ahead", "station", "date", "classes"], sort=False).ngroup().to_numpy()
    for reference in REFERENCES:
        own = (rows["model"] == reference).to_numpy()
        for name, values in losses.items():
            by_case = np.full(len(rows), np.nan)
            by_case[case[own]] = values[own]
            added[f"{reference}_{name}"] = by_case[case]
    return rows.assign(**added)


def skill_over(rows: pd.DataFrame, reference: str, loss: str = "wrong") -> Skill:
    """Of one model's `scored_days` for one lead and number of classes, on the days that both have."""
    both = rows[rows[f"{reference}_{loss}"].notna()]
    return skill_of_days(both, both[loss], both[f"{reference}_{loss}"])


def skill_of_days(days: pd.DataFrame, loss: pd.Series, reference_loss: pd.Series) -> Skill:
    """`days` has the `station` and `date` of each pair of losses."""
    stations, _ = pd.factorize(days["station"])
    return bootstrap_skill(loss.to_numpy(), reference_loss.to_numpy(), day_numbers(days["date"]), stations)


def summarise(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each slot, `days_ahead` and model, the lowest two-class CR first.

    `stations` and `days` (station days) count what was scored. `cr_2`, `brier_2`, their three-class
    twins, `inside` and `METRICS` (of irradiation in Wh/m²) are means over stations. `skill_2` and
    `skill_3` compare the mean CR with persistence's on the days that both forecast. A figure that
    does not apply to a model is NaN.
    """
    return summarise_scored(scored_days(frame))


def summarise_scored(rows: pd.DataFrame) -> pd.DataFrame:
    """`summarise`, for a caller that has the `scored_days` already."""
    if rows.empty:
        return pd.DataFrame(columns=[*KEYS, "stations", "days", *_CLASS_SCORES, "inside", *METRICS])
    rows = rows.assign(paired_wrong=rows["wrong"].where(rows["persistence_wrong"].notna()))
    losses = ["wrong", "brier", "paired_wrong", "persistence_wrong", "inside"]
    means = rows.groupby(["classes", *KEYS, "station"])[losses].mean().groupby(["classes", *KEYS]).mean()
    means["skill"] = skill(means["paired_wrong"].to_numpy(), means["persistence_wrong"].to_numpy())
    scores = means.rename(columns={"wrong": "cr"})[["cr", "brier", "skill"]]

    once = rows[rows["classes"] == 2]  # The three-class row repeats the day's index.
    by_station = once.groupby([*KEYS, "station"], sort=False)
    observed = once["index"] * once["clear_sky_wh_m2"]
    series = np.array([once["forecast_wh_m2"], observed, once["persistence_forecast_wh_m2"]], dtype=float)
    stations = pd.DataFrame(
        [{"days": len(at), **error_metrics(*series[:, at])} for at in by_station.indices.values()],
        index=pd.MultiIndex.from_tuples(list(by_station.indices), names=[*KEYS, "station"]),  # type: ignore[arg-type]
    ).groupby(KEYS)
    parts = [
        stations["days"].agg(stations="size", days="sum"),
        *(pd.DataFrame(scores.loc[classes]).add_suffix(f"_{classes}") for classes in (2, 3)),
        means.loc[2][["inside"]],
        stations[list(METRICS)].mean(),
    ]
    summary = pd.concat(parts, axis=1).reset_index()
    return summary.sort_values(["slot", "days_ahead", "cr_2", "brier_2"], ignore_index=True)


def class_sheets(scored: pd.DataFrame) -> list[Sheet]:
    """Of `scored_days`: the class scores, then the error metrics of the models that forecast the index."""
    rows = list(_sheet_rows(scored))
    classes = (
        "Means over stations. CR is the share of wrong days; skill is the share of persistence's "
        "wrong days avoided, on the same days."
    )
    if any(row["name"] == SAME_DAYS for row in rows):
        classes += f" The row {SAME_DAYS} is scored on just the days of the row above."
    if len({(row["section"], row["days"]) for row in rows}) > len({row["section"] for row in rows}):
        classes += " Models with different days compare by skill only."
    absolute = (
        "The median forecast against the measured total. MSE is in the unit's square. Forecast skill is "
        "one minus the ratio of the RMSE to persistence's."
    )
    relative = "None is a share of a plant's capacity: nMAE is the MAE over the brightest day's irradiation."
    indexed = [row for row in rows if not np.isnan(row["mse"])]
    return [
        Sheet("Classes", "model", CLASS_COLUMNS, rows, classes),
        Sheet("Errors of daily irradiation in kWh/m²", "model", ABSOLUTE_COLUMNS, indexed, absolute),
        Sheet("Relative errors of daily irradiation", "model", RELATIVE_COLUMNS, indexed, relative),
    ]


def _sheet_rows(scored: pd.DataFrame) -> Iterator[dict[Hashable, Any]]:
    """Where guidance lacks some of the days, `published` follows it, scored on the rest."""
    published = scored[scored["model"] == "published"]
    guided = published[published["guidance_wrong"].notna()]
    beside = {(row["slot"], row["days_ahead"]): row for row in summarise_scored(guided).to_dict("records")}
    all_days = published[published["classes"] == 2].groupby(["slot", "days_ahead"]).size()
    for row in summarise_scored(scored).to_dict("records"):
        key = row["slot"], row["days_ahead"]
        section = str(LeadKey(*key))
        yield row | {"section": section, "name": row["model"]}
        if row["model"] == "guidance" and row["days"] < all_days.get(key, 0):
            yield beside[key] | {"section": section, "name": SAME_DAYS}
