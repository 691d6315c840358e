"""The geometry of the pages' charts, which the templates draw as inline SVG."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from math import ceil, floor, log10

from clearcast.store.track_record import DayOutcome, dates_between
from clearcast.web.profiles import ProfileRow

BOX = 100  # Positions are percentages of the chart's width and height.
MOST_Y_STEPS, MOST_X_LABELS = 5, 5
HOURS_BETWEEN_LABELS = 3
FEWEST_ROLLING_DAYS = 10  # With fewer in a window, its rate jumps by over ten points a day.
LOWEST_RATE_AXIS = 0.2  # Else one wrong day in a good record would fill the chart.
ROLLING_DAYS_SHOWN = 365

Tick = tuple[float, str]  # A position, and its label.
Point = tuple[float, float | None]  # A position, and a value.


@dataclass(frozen=True)
class Chart:
    paths: dict[str, str]  # By CSS class.
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    now_x: float | None = None


def profile_chart(rows: Sequence[ProfileRow], now: datetime, at_least: float = 0) -> Chart | None:
    """P50 in its P10 to P90 band, the newest update, and what was measured.

    The axis reaches `at_least`, so that days can be drawn to one scale.
    """
    if not rows:
        return None
    first, last = rows[0].start.timestamp(), rows[-1].end.timestamp()
    top, y_ticks = _axis(max(at_least, *(row.highest for row in rows)), "{:,.12g}")

    def x(moment: datetime) -> float:
        return BOX * (moment.timestamp() - first) / (last - first)

    middles = [((x(row.start) + x(row.end)) / 2, row) for row in rows]
    paths = _forecast_paths([(middle, row.forecast) for middle, row in middles], top) | {
        "update": _path([(middle, row.update) for middle, row in middles], top),
        "measured": _path([(middle, row.measured) for middle, row in middles], top),
    }
    labelled = (row.start for row in rows if row.start.hour % HOURS_BETWEEN_LABELS == row.start.minute == 0)
    return Chart(
        {name: path for name, path in paths.items() if path},
        [(x(start), f"{start:%H:%M}") for start in labelled],
        y_ticks,
        x(now) if 0 < x(now) < BOX else None,
    )


def energy_chart(
    forecast_kwh: Mapping[date, Mapping[str, float]], measured_kwh: Mapping[date, float]
) -> Chart | None:
    """Each day's forecast against the meter, from the first day that has both."""
    both = forecast_kwh.keys() & measured_kwh.keys()
    if len(both) < 2:
        return None
    days = list(dates_between(min(both), max(forecast_kwh.keys() | measured_kwh.keys())))
    xs = {day: BOX * number / (len(days) - 1) for number, day in enumerate(days)}
    highest = max(max(forecast_kwh.get(day, {}).get("p90", 0), measured_kwh.get(day, 0)) for day in days)
    top, y_ticks = _axis(highest if highest > 0 else 1, "{:,.12g}")
    forecasts = [(xs[day], forecast_kwh.get(day, {})) for day in days]
    paths = _forecast_paths(forecasts, top) | {
        "measured": _path([(xs[day], measured_kwh.get(day)) for day in days], top)
    }
    x_ticks = [(xs[day], f"{day.day} {day:%b}") for day in days]
    return Chart(paths, x_ticks[:: ceil(len(x_ticks) / MOST_X_LABELS)], y_ticks)


def _forecast_paths(forecasts: Sequence[tuple[float, Mapping[str, float]]], top: float) -> dict[str, str]:
    """P50, and the band from P10 to P90: a closed shape for each stretch that has a forecast."""
    stretches = [list(run) for present, run in groupby(forecasts, lambda one: bool(one[1])) if present]
    outlines = (
        [(x, kw["p90"]) for x, kw in run] + [(x, kw["p10"]) for x, kw in reversed(run)] for run in stretches
    )
    return {
        "band": "".join(_path(outline, top) for outline in outlines),
        "published": _path([(x, quantiles.get("p50")) for x, quantiles in forecasts], top),
    }


def rolling_chart(days: Sequence[DayOutcome], window_days: int) -> Chart | None:
    """The confusion rate of each window that ends on one of the last days."""
    ends = range(1, len(days) + 1)[-ROLLING_DAYS_SHOWN:]
    rates = {days[end - 1].date: _confusion_rates(days[max(end - window_days, 0) : end]) for end in ends}
    drawn = [day for day, by_model in rates.items() if by_model]
    if len(drawn) < 2:
        return None
    shown = [day for day in rates if day >= drawn[0]]
    xs = {day: BOX * number / (len(shown) - 1) for number, day in enumerate(shown)}
    top, y_ticks = _axis(max(LOWEST_RATE_AXIS, *(max(rates[day].values()) for day in drawn)), "{:.0%}")
    months = [(xs[day], f"{day:%b}") for day in shown if day.day == 1]
    x_ticks = months if len(months) > 2 else [(xs[day], f"{day.day} {day:%b}") for day in shown]
    return Chart(
        {
            model: _path([(xs[day], rates[day].get(model)) for day in shown], top)
            for model in ("persistence", "published")
        },
        x_ticks[:: ceil(len(x_ticks) / MOST_X_LABELS)],
        y_ticks,
    )


def _confusion_rates(window: Sequence[DayOutcome]) -> dict[str, float]:
    scored = [day for day in window if day.observed and day.published and day.persistence]
    if len(scored) < FEWEST_ROLLING_DAYS:
        return {}
    return {
        "published": sum(day.published != day.observed for day in scored) / len(scored),
        "persistence": sum(day.persistence != day.observed for day in scored) / len(scored),
    }


def _axis(highest: float, label: str) -> tuple[float, list[Tick]]:
    """A round top, reached in a few round steps."""
    unit = 10 ** floor(log10(highest / MOST_Y_STEPS))
    # Rounded, or 0.6 / 0.2 could come out a hair over three steps.
    counts = {multiple * unit: ceil(round(highest / (multiple * unit), 6)) for multiple in (1, 2, 5, 10)}
    step, count = next((step, count) for step, count in counts.items() if count <= MOST_Y_STEPS)
    return count * step, [(BOX - BOX * n / count, label.format(n * step)) for n in range(count + 1)]


def _path(points: Iterable[Point], top: float) -> str:
    """The pen lifts over a missing value. The last `h0` makes a dot of a lone one."""
    return "".join(
        "M" + " ".join(f"{x:.2f},{BOX - BOX * max(value or 0, 0) / top:.2f}" for x, value in run) + "h0"
        for present, run in groupby(points, lambda point: point[1] is not None)
        if present
    )
