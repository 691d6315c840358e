"""A station's analysis in words and pictures, for a terminal and for a page."""

import calendar
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from rich.bar import Bar
from rich.table import Table

from clearcast.config import Classes, Station
from clearcast.series.classes import LABELS, balanced_classes, classify
from clearcast.study import plots
from clearcast.study.analysis import Analysis
from clearcast.study.layout import figure
from clearcast.study.pages import write_page

BARS, BAR_WIDTH = 12, 12  # Each chart in a terminal is as tall as that of the months.
BANDS_PER_UNIT = 10  # Of the index.
SHOWN_LAGS = (1, 2, 3, 4, 5, 6, 7, 10, 14, 20, 25, 30)


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    remark: str


def facts(station: Station, found: Analysis) -> list[Fact]:
    series, spectrum, information = found.series, found.spectrum, found.information
    good = series.dropna().to_numpy()
    p10, p50, p90 = np.quantile(good, [0.1, 0.5, 0.9])
    first, last = series.index[0].date(), series.index[-1].date()
    classes, equal = _classes(station, found), balanced_classes(good)

    def split(name: str, thresholds: tuple[float, ...], even: tuple[float, ...] | None) -> Fact:
        labels = LABELS[len(thresholds) + 1]
        shares = np.bincount(classify(good, thresholds), minlength=len(labels) + 1)[1:] / len(good)
        remark = f"{' / '.join(labels).capitalize()}, split at {_listed(thresholds)}."
        if even == thresholds:
            remark += " These balance the whole series."
        elif even:
            remark += f" Equal classes would need {_listed(even)}."
        return Fact(name, " / ".join(f"{share:.0%}" for share in shares), remark)

    return [
        Fact(
            "Days with an index",
            f"{len(good):,}",
            f"Of the {len(series):,} from {first} to {last}.",
        ),
        split("Two classes", classes.two, equal.two if equal else None),
        split("Three classes", classes.three, equal.three if equal else None),
        Fact(
            "Mean index",
            f"{good.mean():.2f}",
            f"Standard deviation {good.std():.2f}. P10 {p10:.2f}, median {p50:.2f}, P90 {p90:.2f}.",
        ),
        Fact(
            "Spectral slope β",
            f"{spectrum.beta:z.2f}",
            f"Over periods of 2 to {spectrum.longest_fitted_days} days: {spectrum.kind}.",
        ),
        Fact(
            "Mutual information",
            f"{information.shares[1]:.3f}",
            f"At one day, as a share of lag 0 ({information.entropy_nats:.2f} nats). "
            f"Chance alone reaches {information.chance:.3f}.",
        ),
    ]


def tables(station: Station, found: Analysis) -> list[Table]:
    """The facts, and the monthly means, density and mutual information side by side in 80 columns."""
    listed = Table.grid(padding=(0, 2))
    listed.add_column(style="bold", no_wrap=True)
    listed.add_column(no_wrap=True)
    for fact in facts(station, found):
        listed.add_row(fact.name, fact.value, fact.remark)
    tenth = np.minimum(found.series.dropna() * BANDS_PER_UNIT, BARS - 1).astype(int)
    edges = [f"{n / BANDS_PER_UNIT:.1f}" for n in range(BARS)]
    bands = [*(f"{low}-{high}" for low, high in pairwise(edges)), f"{edges[-1]}+"]
    shares, lags = np.bincount(tenth, minlength=BARS) / len(tenth), list(SHOWN_LAGS)
    charts = Table.grid(padding=(0, 3))
    charts.add_row(
        _bars("Mean index by month", calendar.month_abbr[1:], found.seasonal.tolist(), ".2f"),
        _bars("Days by index", bands, shares.tolist(), ".0%"),
        _bars(
            "Information by lag",
            [f"{lag:2} d" for lag in lags],
            found.information.shares[lags].tolist(),
            ".3f",
        ),
    )
    return [listed, charts]


def write_analysis(station: Station, found: Analysis, path: Path) -> None:
    classes = _classes(station, found)
    pictures = {
        "series": plots.wide_series(found.series),
        "narrow_series": plots.narrow_series(found.series),
        "monthly": plots.monthly_means(found),
        "density": plots.density(found.density, classes.two, classes.three),
        "spectrum": plots.spectrum(found.spectrum),
        "information": plots.information(found.information),
    }
    write_page("analysis.html", path, station=station, facts=facts(station, found), pictures=pictures)


def _classes(station: Station, found: Analysis) -> Classes:
    return (station.thresholds == "balanced" and balanced_classes(found.series.to_numpy())) or station.classes


def _listed(thresholds: tuple[float, ...]) -> str:
    return " and ".join(f"{threshold:.2f}" for threshold in thresholds)


def _bars(title: str, labels: list[str], values: list[float], form: str) -> Table:
    chart = Table.grid(padding=(0, 1))
    chart.title, chart.title_style, chart.title_justify = title, "bold", "left"
    chart.add_column()
    chart.add_column(justify="right")
    for label, value in zip(labels, values, strict=True):
        chart.add_row(
            label, figure(value, form), Bar(np.nanmax(values), 0, np.nan_to_num(value), width=BAR_WIDTH)
        )
    return chart
