"""A backtest's rows, boiled down to one for each slot, lead and model, and laid out for a terminal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from clearcast.scoring.classes import brier_scores
from clearcast.scoring.errors import METRICS, error_metrics, skill
from clearcast.tables import Floats

KEYS = ["slot", "days_ahead", "model"]
REFERENCES = ("persistence", "climatology")
_CLASS_SCORES = [f"{score}_{classes}" for classes in (2, 3) for score in ("cr", "brier", "skill")]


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


def figure(value: float, form: str = ".3f") -> str:
    """A number for a table; a dash where it does not apply."""
    return "–" if math.isnan(value) else format(value, form)


def slot_label(slot: str, days_ahead: int) -> str:
    return f"{slot}, " + {0: "same day", 1: "next day"}.get(days_ahead, f"{days_ahead} days ahead")


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    form: str = ".3f"
    scale: float = 1

    def text(self, value: float) -> str:
        return figure(value * self.scale, self.form)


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
    Column("mse", "MSE", scale=1e-6),
    Column("rmse", "RMSE", scale=1e-3),
    Column("mae", "MAE", scale=1e-3),
    Column("mabe", "MABE", scale=1e-3),
    Column("mbe", "MBE", "+z.3f", 1e-3),
    Column("forecast_skill", "forecast skill", "+z.1%"),
)
RELATIVE_COLUMNS = (
    Column("nmse", "nMSE"),
    Column("nrmse", "nRMSE", ".1%"),
    Column("nmae", "nMAE", ".1%"),
    Column("nmbe", "nMBE", "+z.1%"),
    Column("mape", "MAPE", ".1%"),
    Column("smape", "SMAPE", ".1%"),
)


def tables(summary: pd.DataFrame) -> list[Table]:
    """The class scores, then the error metrics of the models that forecast the index. 80 columns wide."""
    classes = _table("Classes", summary, CLASS_COLUMNS)
    classes.caption = (
        "Means over stations. CR is the share of wrong days; skill is the share of persistence's "
        "wrong days avoided, on the same days."
    )
    if (summary.groupby(["slot", "days_ahead"])["days"].nunique() > 1).any():
        classes.caption += " Models with different days compare by skill only."
    indexed = summary.dropna(subset=["mse"])
    if indexed.empty:
        return [classes]
    return [
        classes,
        _table("Errors of daily irradiation in kWh/m²", indexed, ABSOLUTE_COLUMNS),
        _table("Relative errors of daily irradiation", indexed, RELATIVE_COLUMNS),
    ]


def _table(title: str, summary: pd.DataFrame, columns: Sequence[Column]) -> Table:
    labels = [slot_label(*slot) for slot in zip(summary["slot"], summary["days_ahead"], strict=True)]
    shown = labels[0] if len(set(labels)) == 1 else None
    table = Table(
        title=Text(f"\n{title} ({shown})" if shown else f"\n{title}", style="bold"),
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
        pad_edge=False,
    )
    table.add_column("model", overflow="fold")
    for column in columns:
        table.add_column(column.heading, justify="right", no_wrap=True)
    for label, row in zip(labels, summary.to_dict("records"), strict=True):
        if label != shown:
            table.add_section()
            table.add_row(Text(shown := label, style="italic"))
        cells = [column.text(row[column.name]) for column in columns]
        table.add_row(Text(row["model"]), *cells, style="bold" if row["model"] == "published" else None)
    return table
