"""A backtest as one self-contained HTML page."""

import calendar
from collections.abc import Hashable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clearcast.scoring import classes as scores
from clearcast.scoring.classes import Skill
from clearcast.scoring.errors import skill
from clearcast.series.classes import LABELS
from clearcast.study import plots, summary
from clearcast.study.pages import write_page
from clearcast.study.summary import REFERENCES


@dataclass(frozen=True)
class Line:
    """One row of a comparison: a model, or a month or a station of the leading model."""

    name: str
    days: int
    figures: list[float]
    skill: Skill


def write_report(frame: pd.DataFrame, path: Path, notes: list[str]) -> None:
    """`frame` has the columns of `backtest --out` and `clear_sky_wh_m2`; `notes` are shown on top."""
    rows = summary.scored_days(frame)
    rows["station_number"] = pd.factorize(rows["station"])[0]
    write_page(
        "report.html",
        path,
        notes=notes,
        stations=rows["station"].unique().tolist(),
        first=rows["date"].min(),
        last=rows["date"].max(),
        slots=[_slot(part) for _, part in rows.groupby(["slot", "days_ahead"])],
        error_columns=summary.ABSOLUTE_COLUMNS + summary.RELATIVE_COLUMNS,
        extent=_extent,
        draws=scores.DRAWS,
        fewest_in_band=plots.FEWEST_IN_BAND,
    )


def _slot(rows: pd.DataFrame) -> dict[str, Any]:
    models = summary.summarise_scored(rows).to_dict("records")
    names = [model["model"] for model in models]
    # The page follows one model in detail: the one that consumers get, or else the best candidate.
    lead = min(names, key=lambda name: (name != "published", name in REFERENCES, name == "persistence"))
    parts = dict(iter(rows.groupby(["model", "classes"])))
    references = [name for name in REFERENCES if name in names and name != lead]
    details = [lead, *references, *(name for name in names if name != lead and name not in references)]
    return {
        "label": summary.slot_label(models[0]["slot"], models[0]["days_ahead"]),
        "models": models,
        "lead": models[names.index(lead)],
        "references": references,
        "schemes": [_scheme(n, models, lead, references, parts) for n in LABELS],
        "matrices": {name: [_matrix(parts[name, n], n) for n in LABELS] for name in details},
        "reliability": {
            name: _reliability(parts[name, 2], parts[name, 3])
            for name in details
            if parts[name, 3]["p1"].between(0, 1, inclusive="neither").any()
        },
        "grid": _grid(rows, [name for name in names if name != "persistence"]),
    }


def _scheme(
    classes: int,
    models: list[dict[Hashable, Any]],
    lead: str,
    references: list[str],
    parts: dict[Any, pd.DataFrame],
) -> dict[str, Any]:
    """What the page shows for two classes, or for three."""
    rows = parts[lead, classes]
    losses = ["wrong", *(f"{name}_wrong" for name in references)]

    def line(name: str, part: pd.DataFrame) -> Line:
        rates = part[losses].groupby(part["station_number"]).mean().mean()
        return Line(name, len(part), rates.tolist(), _skill(part))

    return {
        "classes": classes,
        "overall": line(lead, rows),
        "over_climatology": _skill(rows, "climatology", "brier") if "climatology" in references else None,
        "models": [
            Line(
                model["model"],
                model["days"],
                [model[f"cr_{classes}"], model[f"brier_{classes}"]],
                _skill(parts[model["model"], classes]),
            )
            for model in sorted(models, key=lambda model: model[f"cr_{classes}"])
        ],
        "months": [line(calendar.month_abbr[n], part) for n, part in rows.groupby(rows["date"].dt.month)],
        "stations": [line(str(name), part) for name, part in rows.groupby("station")],
    }


def _skill(rows: pd.DataFrame, reference: str = "persistence", loss: str = "wrong") -> Skill:
    theirs = rows[f"{reference}_{loss}"].to_numpy()
    both = np.isfinite(theirs)
    days = rows["date"].to_numpy("datetime64[D]").astype(int)
    stations = rows["station_number"].to_numpy()
    return scores.bootstrap_skill(rows[loss].to_numpy()[both], theirs[both], days[both], stations[both])


def _extent(lines: list[Line]) -> tuple[float, float]:
    """The ends of a scale for these skills. It stops at -100%, lest one outlier squeeze the rest."""
    ends = [-0.05, 0.05, *(end for line in lines for end in astuple(line.skill))]
    return max(-1, np.nanmin(ends)), np.nanmax(ends)


def _matrix(rows: pd.DataFrame, classes: int) -> list[dict[str, Any]]:
    matrix = scores.confusion_matrix(rows["forecast"].to_numpy(), rows["observed"].to_numpy(), classes)
    rates = scores.true_positive_rates(matrix), scores.true_negative_rates(matrix)
    return [
        {"label": label, "counts": counts, "tpr": tpr, "tnr": tnr}
        for label, counts, tpr, tnr in zip(LABELS[classes], matrix.tolist(), *rates, strict=True)
    ]


def _reliability(two: pd.DataFrame, three: pd.DataFrame) -> str:
    # Of two classes, one's curve is the other's turned round.
    events = [("clear, of two", two, 2), *((label, three, n) for n, label in enumerate(LABELS[3], 1))]
    bins = 10 if len(two) >= 1000 else 5  # One station's year in ten bands would show mostly noise.
    return plots.reliability(
        {
            label: scores.reliability(rows[f"p{n}"].to_numpy(), rows["observed"].to_numpy() == n, bins)
            for label, rows, n in events
        }
    )


def _grid(rows: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """Every model's two-class skill at every station."""
    paired = rows[(rows["classes"] == 2) & rows["persistence_wrong"].notna()]
    rates = paired.groupby(["station", "model"])[["wrong", "persistence_wrong"]].mean()
    skills = pd.Series(skill(*rates.to_numpy().T), index=rates.index)
    return skills.unstack().reindex(columns=models)
