"""The pages' pictures. Each function returns an SVG as a data address, for an `<img>`."""

import base64
import calendar
import io
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import numpy as np
import pandas as pd

from clearcast.tables import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clearcast.study.analysis import Analysis, Information, Spectrum

P = ParamSpec("P")
INK, BLUE, GREY, AMBER = "#1c2733", "#1f6fb2", "#8793a0", "#d9820b"
MODEL_COLOURS = {
    **dict.fromkeys(("published", "the bid"), BLUE),
    **dict.fromkeys(("P50", "day ahead"), "#9cc3e4"),
    **{"persistence": GREY, "guidance": AMBER, "climatology": INK},
}
BENCHMARK_COLOURS = ("#3d9970", "#9b59b6", "#b5533c")
PHONE_WIDE, PAGE_WIDE = (
    (4.4, 3.0),
    (10, 2.8),
)  # In inches. A phone shows the first with its text at full size.
FEWEST_IN_BAND = 10
MOST_BAR_GROUPS, BAR_GROUP_WIDTH = 4, 0.75  # More leads are joined by lines.
_STYLE = {
    "axes.edgecolor": "#c5ccd4",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "date.converter": "concise",
    "font.size": 9,
    "grid.color": "#eceff2",
    "legend.frameon": False,
    "svg.hashsalt": "clearcast",  # The same data give the same file.
}


def _picture(
    width: float, height: float
) -> Callable[[Callable[Concatenate["Axes", P], None]], Callable[P, str]]:
    """Hands the decorated function fresh axes of this size in inches, and encodes what it draws."""

    def decorate(draw: Callable[Concatenate["Axes", P], None]) -> Callable[P, str]:
        @wraps(draw)
        def picture(*args: P.args, **kwargs: P.kwargs) -> str:
            from matplotlib import style
            from matplotlib.figure import Figure

            svg = io.BytesIO()
            with style.context(["default", _STYLE]):
                figure = Figure((width, height), layout="constrained")
                draw(figure.subplots(), *args, **kwargs)
                figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
            return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

        return picture

    return decorate


@_picture(*PHONE_WIDE)
def by_lead(axes: "Axes", scores: pd.DataFrame, label: str, form: str) -> None:
    """`scores` has a row for each lead, and a column for each model, with ours first."""
    position, other_colours = np.arange(len(scores)), cycle(BENCHMARK_COLOURS)
    width = BAR_GROUP_WIDTH / len(scores.columns)
    for number, (model, values) in enumerate(scores.items()):
        colour = MODEL_COLOURS.get(str(model)) or next(other_colours)
        if len(scores) > MOST_BAR_GROUPS:
            axes.plot(position, values, ".-", color=colour, label=str(model))
        else:
            offset = (number - (len(scores.columns) - 1) / 2) * width
            axes.bar(position + offset, values, width, color=colour, edgecolor="white", label=str(model))
    axes.set_xticks(
        position, scores.index, rotation=90 if len(scores) > 2 * MOST_BAR_GROUPS else 0, fontsize=8
    )
    axes.yaxis.set_major_formatter(lambda value, _: f"{value * 100:g}%" if "%" in form else f"{value:,.8g}")
    axes.grid(axis="x", visible=False)
    axes.set(xlim=(-0.6, len(scores) - 0.4), ylim=(0, None), ylabel=label)
    _legend_above(axes)


@_picture(*PHONE_WIDE)
def power(axes: "Axes", intervals: pd.DataFrame) -> None:
    """`intervals` is by local time, with `p10`, `p50`, `p90` and `measured` in kW."""
    band: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "linewidth": 0, "label": "P10 to P90"}
    axes.fill_between(intervals.index, intervals["p10"], intervals["p90"], **band)
    axes.plot(intervals.index, intervals["p50"], color=BLUE, linewidth=1, label="P50")
    axes.plot(intervals.index, intervals["measured"], color=INK, linewidth=0.8, label="meter")
    axes.yaxis.set_major_formatter("{x:,.8g}")
    axes.set(xmargin=0, ylim=(0, None), ylabel="kW")
    _legend_above(axes)


def _legend_above(axes: "Axes") -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2, columnspacing=1)


@_picture(3.3, 3.2)
def reliability(axes: "Axes", curves: Mapping[str, tuple[Floats, Floats, Ints]]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    for (label, (chance, came, days)), colour in zip(curves.items(), (INK, BLUE, GREY, AMBER), strict=True):
        shown = days >= FEWEST_IN_BAND
        axes.plot(chance[shown], came[shown], color=colour, linewidth=1.2, label=label)
        axes.scatter(chance[shown], came[shown], 4 + 130 * days[shown] / days.sum(), colour, linewidths=0)
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="forecast chance", ylabel="share of days it came true")
    axes.legend(loc="upper left", fontsize=8, handlelength=1.2, labelspacing=0.3)


def _series(axes: "Axes", index: pd.Series) -> None:
    size = np.clip(80 / np.sqrt(len(index)), 1.3, 4)
    axes.plot(
        index.index, index, ".", color=BLUE, alpha=0.6, ms=size * 1.6, mew=0, rasterized=True, label="day"
    )
    mean = index.rolling(31, center=True, min_periods=15).mean().where(index.notna())
    axes.plot(index.index, mean, color=INK, linewidth=1, label="31-day mean")
    gaps: dict[str, Any] = {
        "color": AMBER,
        "alpha": 0.25,
        "linewidth": 0,
        "rasterized": True,
        "label": "no index",
    }
    axes.fill_between(index.index, index.isna(), step="mid", transform=axes.get_xaxis_transform(), **gaps)
    axes.set(xmargin=0.005, ylim=(0, None), ylabel="index")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, markerscale=2)


wide_series, narrow_series = _picture(*PAGE_WIDE)(_series), _picture(*PHONE_WIDE)(_series)


@_picture(*PHONE_WIDE)
def monthly_means(axes: "Axes", found: "Analysis") -> None:
    months = pd.DatetimeIndex(found.monthly.index).month
    axes.plot(months, found.monthly, "o", color=BLUE, alpha=0.45, ms=5, mew=0, label="one year")
    axes.plot(found.seasonal.index, found.seasonal, ".-", color=INK, label="all years")
    axes.set_xticks(range(1, 13), calendar.month_abbr[1:], fontsize=8)
    axes.set(ylim=(0, max(1.05, found.monthly.max() + 0.05)), ylabel="mean index")
    axes.legend(ncols=2)


@_picture(*PHONE_WIDE)
def density(axes: "Axes", curve: pd.Series, two: Sequence[float], three: Sequence[float]) -> None:
    axes.plot(curve.index, curve, color=BLUE)
    axes.fill_between(curve.index, curve, color=BLUE, alpha=0.15, linewidth=0)
    top = curve.max() * 1.05
    axes.vlines(two, 0, top, INK, "--", linewidth=1, label="two classes")
    axes.vlines(three, 0, top, AMBER, ":", linewidth=1.4, label="three classes")
    axes.set(xmargin=0, ylim=(0, top * 1.15), xlabel="index", ylabel="density")
    axes.legend(loc="upper left", ncols=2, borderaxespad=0.1)


@_picture(*PHONE_WIDE)
def spectrum(axes: "Axes", found: "Spectrum") -> None:
    periods = 1 / found.cycles_per_day
    axes.loglog(periods, found.power, ".-", color=BLUE, linewidth=0.8)
    ends = np.array([2, found.longest_fitted_days])
    axes.loglog(ends, found.level * ends**found.beta, color=INK, label=f"slope β = {found.beta:.2f}")
    ticks = [days for days in (2, 4, 7, 14, 30, 90, 180, 365) if days <= periods.max() * 1.1]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)
    axes.invert_xaxis()  # Frequency rises to the right, as usual.
    axes.set(xlabel="period in days", ylabel="power density")
    axes.legend()


@_picture(*PHONE_WIDE)
def information(axes: "Axes", found: "Information") -> None:
    axes.bar(range(1, len(found.shares)), found.shares[1:], color=BLUE)
    axes.axhline(found.chance, color=INK, linewidth=1, linestyle="--", label="reached by chance (95%)")
    axes.set(xmargin=0.01, ymargin=0.2, xlabel="lag in days", ylabel="share of the information at lag 0")
    axes.legend()
