import pytest

from clearcast.quality.units import wrong_unit
from tests.quality.planted import ROME, means, readings_of, shifted, station, totals, weather


@pytest.mark.parametrize(
    ("factor", "said", "likely", "days"),
    [(1000, "kWh/m2", "Wh/m2", 1), (0.001, "Wh/m2", "kWh/m2", 3), (3.6, "kWh/m2", "MJ/m2", 20)],
)
def test_totals_in_a_wrong_unit_are_refused_and_the_likely_one_is_named(factor, said, likely, days):
    readings = readings_of(ROME, totals(ROME, "2026-06-01", [0.8 * factor] * days))
    assert f'unit = "{likely}"' in wrong_unit(ROME, readings, said)


def test_kilowatts_read_as_watts_are_named():
    readings = readings_of(ROME, means(ROME, "2026-06-01", weather(12) / 1000))
    assert 'unit = "kW/m2"' in wrong_unit(ROME, readings, "W/m2")


def test_a_few_dark_days_are_weather_but_a_dark_season_is_not():
    assert wrong_unit(ROME, readings_of(ROME, totals(ROME, "2026-01-01", [0.02] * 9)), "Wh/m2") is None
    assert wrong_unit(ROME, readings_of(ROME, totals(ROME, "2026-01-01", 0.28 * weather(70))), "MJ/m2")


def test_a_wrong_clock_is_not_taken_for_a_wrong_unit():
    assert (
        wrong_unit(ROME, readings_of(ROME, shifted(means(ROME, "2026-06-01", weather(5)), 600)), "W/m2")
        is None
    )


def test_the_other_hemispheres_summer_is_blamed_on_the_latitude():
    hobart, typed = station(-42.9, 147.3, "Australia/Hobart"), station(42.9, 147.3, "Australia/Hobart")
    text = wrong_unit(typed, readings_of(typed, totals(hobart, "2025-12-01", weather(30))), "Wh/m2")
    assert "latitude's sign" in text and "unit =" not in text
