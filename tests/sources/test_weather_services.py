"""NASA POWER, against a loopback server that follows its documentation."""

import pytest

from clearcast.sources import SourceError, read_source
from tests.sources.reading import NOW, days, serving, station

HOUR, DAY = 3600, 86400


def power(unit="kW-hr/m^2/day"):
    return {
        "properties": {"parameter": {"ALLSKY_SFC_SW_DWN": {"20260924": 5.0, "20260925": -999.0}}},
        "parameters": {"ALLSKY_SFC_SW_DWN": {"units": unit}},
        "header": {"fill_value": -999.0},
    }


def test_nasa_power_is_asked_again_for_the_months_that_it_revises():
    with serving(lambda _: power()) as (url, requests):
        site = station({"kind": "nasa-power", "url": url})
        first = read_source(site, {}, NOW)
        assert read_source(site, first.cursor, NOW + HOUR).samples is None
        read_source(site, first.cursor, NOW + DAY)
    assert days(first) == {"2026-09-24": 5000}
    assert [request.query["start"] for request in requests] == ["20231001", "20260427"]


def test_a_solar_day_west_of_the_date_line_goes_to_its_station_day():
    with serving(lambda _: power()) as (url, _):
        reading = read_source(
            station({"kind": "nasa-power", "url": url}, "Pacific/Apia", longitude=-172), {}, NOW
        )
    assert days(reading, "Pacific/Apia") == {"2026-09-25": 5000}


@pytest.mark.parametrize(
    ("reply", "message"),
    [(power("ly"), "unknown unit 'ly'"), ((422, {"messages": ["bad start"]}), "422.*bad start")],
)
def test_nasa_power_failures_are_named(reply, message):
    with serving(lambda _: reply) as (url, _), pytest.raises(SourceError, match=message):
        read_source(station({"kind": "nasa-power", "url": url}), {}, NOW)
