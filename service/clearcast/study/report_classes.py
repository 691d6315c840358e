"""The report's details of the class forecasts, for one lead."""

import calendar
from dataclasses import dataclass

import pandas as pd

from clearcast.scoring import classes as scores
from clearcast.scoring.classes import Skill
from clearcast.scoring.errors import skill
from clearcast.scoring.power_scores import PUBLISHED
from clearcast.series.classes import LABELS
from clearcast.study import plots
from clearcast.study.layout import Column, Sheet
from clearcast.study.summary import skill_over

MODELS_PER_SHEET = 8  # What fits the width of a printed page.
# One station's year in ten bands would show mostly noise.
FINE_BANDS, COARSE_BANDS, DAYS_FOR_FINE_BANDS = 10, 5, 1000


@dataclass(frozen=True)
class Line:
    """A model, or a month or station of the published forecast, against persistence."""

    name: str
    days: int
    figures: tuple[float, float]
    skill: Skill


@dataclass(frozen=True)
class MatrixRow:
    label: str  # The class that was observed.
    counts: list[int]  # Of each class that was forecast.
    tpr: float
    tnr: float


@dataclass(frozen=True)
class ClassDetails:
    """The first three are by the number of classes, and the next two by model."""

    models: dict[int, list[Line]]  # With the CR and the Brier score.
    months: dict[int, list[Line]]  # With the CR, and persistence's.
    stations: dict[int, list[Line]]
    matrices: dict[str, list[list[MatrixRow]]]
    reliability: dict[str, str]  # Pictures, of the models that give probabilities.
    skill_sheets: list[Sheet]


def class_details(rows: pd.DataFrame) -> ClassDetails:
    """`rows` are one lead's `summary.scored_days`."""
    names = sorted(rows["model"].unique(), key=lambda name: name != PUBLISHED)
    parts = {name: {count: _of(rows, name, count) for count in LABELS} for name in names}
    published = parts[PUBLISHED]
    return ClassDetails(
        models={
            count: sorted(
                (_model_line(name, parts[name][count]) for name in names), key=lambda one: one.figures
            )
            for count in LABELS
        },
        months={
            count: [_line(calendar.month_abbr[n], part) for n, part in own.groupby(own["date"].dt.month)]
            for count, own in published.items()
        },
        stations={
            count: [_line(str(name), part) for name, part in own.groupby("station")]
            for count, own in published.items()
        },
        matrices={name: [_matrix(parts[name][count], count) for count in LABELS] for name in names},
        reliability={
            name: _reliability(own[2], own[3])
            for name, own in parts.items()
            if own[3]["p1"].between(0, 1, inclusive="neither").any()
        },
        skill_sheets=_skill_sheets(rows, [name for name in names if name != "persistence"]),
    )


def _of(rows: pd.DataFrame, model: str, classes: int) -> pd.DataFrame:
    return rows[(rows["model"] == model) & (rows["classes"] == classes)]


def _means(rows: pd.DataFrame, first: str, second: str) -> tuple[float, float]:
    means = rows.groupby("station")[[first, second]].mean().mean()
    return means[first], means[second]


def _model_line(name: str, rows: pd.DataFrame) -> Line:
    over_persistence = Skill() if name == "persistence" else skill_over(rows, "persistence")
    return Line(name, len(rows), _means(rows, "wrong", "brier"), over_persistence)


def _line(name: str, rows: pd.DataFrame) -> Line:
    both = rows[rows["persistence_wrong"].notna()]
    return Line(name, len(both), _means(both, "wrong", "persistence_wrong"), skill_over(both, "persistence"))


def _matrix(rows: pd.DataFrame, classes: int) -> list[MatrixRow]:
    matrix = scores.confusion_matrix(rows["forecast"].to_numpy(), rows["observed"].to_numpy(), classes)
    rates = scores.true_positive_rates(matrix), scores.true_negative_rates(matrix)
    return [MatrixRow(*row) for row in zip(LABELS[classes], matrix.tolist(), *rates, strict=True)]


def _reliability(two: pd.DataFrame, three: pd.DataFrame) -> str:
    # Of two classes, one's curve is the other's turned round.
    events = [("clear, of two", two, 2), *((label, three, n) for n, label in enumerate(LABELS[3], 1))]
    bands = FINE_BANDS if len(two) >= DAYS_FOR_FINE_BANDS else COARSE_BANDS
    return plots.reliability(
        {
            label: scores.reliability(rows[f"p{n}"].to_numpy(), rows["observed"].to_numpy() == n, bands)
            for label, rows, n in events
        }
    )


def _skill_sheets(rows: pd.DataFrame, models: list[str]) -> list[Sheet]:
    """Every model's two-class skill at every station."""
    paired = rows[(rows["classes"] == 2) & rows["persistence_wrong"].notna()]
    rates = paired.groupby(["station", "model"])[["wrong", "persistence_wrong"]].mean()
    if paired["station"].nunique() < 2:
        return []
    skills = pd.Series(skill(rates["wrong"].to_numpy(), rates["persistence_wrong"].to_numpy()), rates.index)
    table = skills.unstack().reindex(columns=models).reset_index(names="name")
    stations = table.assign(section="against persistence").to_dict("records")
    columns = [Column(name, name, "+z.0%") for name in models]
    return [
        Sheet("Each model's two-class skill", "station", columns[first : first + MODELS_PER_SHEET], stations)
        for first in range(0, len(columns), MODELS_PER_SHEET)
    ]
