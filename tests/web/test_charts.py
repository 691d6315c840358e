"""The rows and the geometry behind the pages' tables and pictures."""

from datetime import UTC, date, datetime, timedelta

import pytest

from clearcast.store.track_record import DayOutcome
from clearcast.times import ONE_DAY, local_moment
from clearcast.web import charts
from clearcast.web.pages.calendar import calendar_months
from clearcast.web.profiles import QUARTER, profile_rows

ZONE, HOUR, JUNE = "Europe/Rome", timedelta(hours=1), date(2025, 6, 1)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def days(outcomes):
    """`r` is a day that both had right, `w` one that only persistence had, and `-` one without a score."""
    published = {"r": 2, "w": 1, "-": None}
    return [
        DayOutcome(date(2025, 1, 1) + n * ONE_DAY, 0.9, None, 2, published[outcome], 2)
        for n, outcome in enumerate(outcomes)
    ]


def forecast(day=JUNE, peak=10, lit=range(7, 17)):
    first, end = local_moment(ZONE, day), local_moment(ZONE, day + ONE_DAY)
    return {
        "profile": [
            {
                "start": (first + hour * HOUR).isoformat(),
                "end": (first + hour * HOUR + HOUR).isoformat(),
                "power_kw": dict.fromkeys(("p10", "p50", "p90"), peak * (hour in lit)),
            }
            for hour in range((end - first) // HOUR)
        ]
    }


def quarters(hour, values):
    return {local_moment(ZONE, JUNE) + hour * HOUR + n * QUARTER: value for n, value in enumerate(values)}


def test_the_rolling_rate_is_of_the_scored_days_in_the_window():
    chart = charts.rolling_chart(days("w" * 10 + "-" * 10 + "r" * 15 + "w" * 5), 30)
    line = chart.paths["published"]
    assert chart.y_ticks[-1] == (0, "100%")
    assert line.startswith("M0.00,0.00") and line.endswith("100.00,75.00h0")


def test_the_line_breaks_where_the_window_has_too_few_days():
    assert charts.rolling_chart(days("r" * 20 + "-" * 40 + "r" * 20), 30).paths["published"].count("M") == 2


def test_ten_scored_days_make_no_chart():
    assert charts.rolling_chart(days("r" * 10), 30) is None


@pytest.mark.parametrize("peak", [0.004, 0.6, 1, 999, 1000, 1001, 250_000, 3_000_000])
def test_the_profile_fits_its_axis_and_is_in_local_time(peak):
    chart = charts.profile_chart(profile_rows(JUNE, ZONE, "power_kw", forecast(peak=peak)), LONG_AGO)
    top = chart.y_ticks[-1][1]
    assert peak <= float(top.replace(",", "")) < 2 * peak and "e" not in top
    assert [label for _, label in chart.x_ticks] == ["06:00", "09:00", "12:00", "15:00"]


@pytest.mark.parametrize(("day", "hours"), [(date(2025, 3, 30), 23), (date(2025, 10, 26), 25)])
def test_a_day_with_a_clock_change_keeps_all_its_hours_in_order(day, hours):
    rows = profile_rows(day, ZONE, "power_kw", forecast(day, lit=range(25)))
    line = charts.profile_chart(rows, LONG_AGO).paths["published"]
    xs = [float(point.split(",")[0]) for point in line[1:].split()]
    assert len(set(xs)) == hours and xs == sorted(xs)


def test_an_hour_is_measured_only_if_all_its_quarters_are():
    measured = quarters(10, [1, 2, 3, 6]) | quarters(11, [5, 5, 5])
    rows = profile_rows(JUNE, ZONE, "power_kw", forecast(), measured=measured)
    assert {row.start.hour: row.measured for row in rows if row.measured is not None} == {10: 3}


def test_a_day_without_a_forecast_shows_what_was_measured():
    rows = profile_rows(JUNE, ZONE, "power_kw", None, measured=quarters(10, [1, 2]))
    assert [row.measured for row in rows] == [None, 1, 2, None]
    assert list(charts.profile_chart(rows, LONG_AGO).paths) == ["measured"]


def test_a_calendar_week_begins_on_monday():
    cells = calendar_months(days("r" * 70))[date(2025, 1, 1)]
    assert [cell and cell.date.day for cell in cells[:4]] == [None, None, 1, 2]
