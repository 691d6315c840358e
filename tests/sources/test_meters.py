"""A plant's output: units, signs, running totals and net meters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clearcast.sources import SourceError
from tests.sources.reading import append, days, ends, meter, minutes, read, values, write

ENDS = pd.date_range("2025-06-01 00:15", periods=4 * 96, freq="15min")
KW = (10 * np.sin((np.arange(len(ENDS)) % 96 - 23.5) / 48 * np.pi)).clip(min=0).round(2)
DAY_KWH = KW[:96].sum() / 4
FOUR_DAYS = pytest.approx({f"2025-06-0{day}": DAY_KWH for day in (1, 2, 3, 4)}, rel=0.002)
LIFETIME = 52000 + KW.cumsum() / 4
SINCE_MIDNIGHT = KW.reshape(4, 96).cumsum(axis=1).ravel() / 4


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def lines(numbers):
    return [f"{end:%Y-%m-%d %H:%M},{number:.4f}" for end, number in zip(ENDS, numbers, strict=True)]


def lit(rows):
    return [row for row, kw in zip(rows, KW, strict=True) if kw > 0]


@pytest.mark.parametrize(
    ("name", "factor"),
    [("P [W]", 1000), ("pac_kw", 1), ("Output (MW)", 0.001), ("E (Wh)", 250), ("yield_kilowatt_hours", 0.25)],
)
def test_the_unit_comes_from_the_header(path, name, factor):
    assert days(meter(write(path, f"time,{name}", *lines(KW * factor)), column=name)) == FOUR_DAYS


@pytest.mark.parametrize("name", ["kWh/kWp", "W/m2", "kWp", "flow"])
def test_a_unit_that_only_looks_like_a_meters_is_asked_for(path, name):
    with pytest.raises(SourceError, match="set unit to one of kWh"):
        meter(write(path, f"time,{name}", *lines(KW)), column=name)


def test_daily_energy_needs_only_its_path(path):
    fetched = meter(
        write(path, "date,energy_kwh", "2025-03-30,46", "2025-03-31,9999"), timezone="Europe/Rome"
    )
    assert (fetched.samples.daily, values(fetched)[0]) == (True, 2)
    assert days(fetched, "Europe/Rome") == {"2025-03-30": 46, "2025-03-31": 9999}


def test_a_silent_night_stays_missing(path):
    fetched = meter(write(path, "time,power_kw", *lit(lines(KW))))
    assert (days(fetched), set(minutes(fetched))) == (FOUR_DAYS, {15})


def test_production_with_a_negative_sign_is_turned(path):
    fetched = meter(write(path, "time,power_kw", *lines(0.01 * (KW == 0) - KW)))
    assert (days(fetched), fetched.warnings) == (FOUR_DAYS, ())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_first_night_of_standby_does_not_fix_the_sign(path, sign):
    rows = lines(sign * (KW - 0.01 * (KW == 0)))
    first = meter(write(path, "time,power_kw", *rows[:20]))
    append(path, "\n".join(rows[20:]) + "\n")
    later = meter(path, first.cursor)
    assert (days(later), values(later)[0]) == (FOUR_DAYS, -0.01)


def test_one_huge_glitch_does_not_turn_the_sign(path):
    rows = lines(KW)
    first = meter(write(path, "time,power_kw", *rows[:140]))
    append(path, rows[140].split(",")[0] + ",-2147483\n")
    assert values(meter(path, first.cursor))[-2] == KW[139]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_net_meter_is_named_at_every_read(path, sign):
    first = meter(write(path, "time,power_kw", *lines(sign * (KW - 0.6))))
    assert [warning[:9] for warning in first.warnings] == ["net meter"]
    assert meter(path, first.cursor).warnings == first.warnings


def changed(numbers, where, value):
    numbers = numbers.copy()
    numbers[where] = value
    return numbers


COUNTERS = {
    "lifetime": lines(LIFETIME),
    "since midnight": lines(SINCE_MIDNIGHT),
    "zero at night": lines(changed(LIFETIME, (KW == 0) & (np.arange(len(KW)) > 30), 0)),
    "absent at night": [lines(LIFETIME)[0], *lit(lines(LIFETIME))],
    "since midnight, absent at night": [lines(SINCE_MIDNIGHT)[0], *lit(lines(SINCE_MIDNIGHT))],
    "reset at noon": lines(LIFETIME - LIFETIME[143] * (np.arange(len(KW)) > 143)),
    "a dropout": lines(changed(LIFETIME, slice(140, 143), 0)),
    "a spike": lines(changed(LIFETIME, 140, 4294967)),
    "a flickering digit": lines(LIFETIME - 0.1 * (KW == 0) * (np.arange(len(KW)) % 2)),
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_counter_gives_each_days_energy(path, kind):
    assert days(meter(write(path, "time,energy_kwh", *COUNTERS[kind]), counter=True)) == FOUR_DAYS


@given(kind=st.sampled_from(sorted(COUNTERS)), cuts=st.sets(st.integers(1, 180), min_size=1, max_size=6))
def test_a_counter_read_bit_by_bit_gives_the_same(tmp_path_factory, kind, cuts):
    path, rows = tmp_path_factory.mktemp("counter") / "a.csv", COUNTERS[kind]
    power, cursor = {}, {}
    for cut in [*sorted(cuts), len(rows)]:
        fetched = meter(write(path, "time,energy_kwh", *rows[:cut]), cursor, counter=True)
        cursor = fetched.cursor
        for end, length, kw in (
            zip(ends(fetched), minutes(fetched), values(fetched), strict=True) if fetched.samples else ()
        ):
            power |= dict.fromkeys(range(end, end - int(length) * 60, -900), kw)
    assert sum(power.values()) / 4 == pytest.approx(4 * DAY_KWH, rel=0.002)


def test_a_counter_goes_on_across_a_rotation(path):
    rows = lines(LIFETIME)
    cursor = meter(write(path, "time,energy_kwh", *rows[:48]), counter=True).cursor
    fetched = meter(write(path, "time,energy_kwh", rows[48]), cursor, counter=True)
    assert (minutes(fetched), values(fetched).tolist()) == ([15], [pytest.approx(KW[48])])


def test_another_meters_reading_is_no_energy(path):
    swapped = LIFETIME - 40000 * (np.arange(len(KW)) > 143)
    totals = days(meter(write(path, "time,energy_kwh", *lines(swapped)), counter=True))
    assert totals["2025-06-02"] == pytest.approx(DAY_KWH - KW[144] / 4, abs=0.01)


def test_what_a_counter_gained_in_an_outage_is_not_put_into_one_interval(path):
    rows = lines(LIFETIME)
    del rows[130:150]
    assert values(meter(write(path, "time,energy_kwh", *rows), counter=True)).max() == pytest.approx(KW.max())


@pytest.mark.parametrize(("clock", "first"), [("", 2), (" 23:59", 2), (" 00:00", 1)])
def test_a_counter_read_once_a_day(path, clock, first):
    rows = [
        f"2025-06-0{day}{clock},{total}" for day, total in ((1, 900), (2, 910), (3, 930), (5, 990), (6, 995))
    ]
    expected = {f"2025-06-0{first + later}": kwh for later, kwh in ((0, 10), (1, 20), (4, 5))}
    assert days(meter(write(path, "time,energy_kwh", *rows), counter=True)) == expected


@pytest.mark.parametrize("kind", ["lifetime", "since midnight"])
def test_a_running_total_is_never_read_as_energy_for_each_row(path, kind):
    with pytest.raises(SourceError, match="set counter = true"):
        meter(write(path, "time,energy_kwh", *COUNTERS[kind]))


def test_a_clear_morning_is_no_running_total(path):
    assert days(meter(write(path, "time,energy_kwh", *lines(KW / 4)[:48]))) == {
        "2025-06-01": pytest.approx(DAY_KWH / 2, abs=0.01)
    }


def test_a_sensor_may_be_a_counter_too(path):
    assert days(read(write(path, "time,ghi_wh_m2", *COUNTERS["since midnight"]), counter=True)) == FOUR_DAYS


def test_power_cannot_be_a_counter(path):
    with pytest.raises(SourceError, match="a counter holds energy, not kW"):
        meter(write(path, "time,power_kw", *lines(KW)), counter=True)


def test_daily_energy_that_may_be_a_thousand_times_larger_is_asked_about(path):
    write(path, "date;energy_kwh", "2025-06-01;1.234", "2025-06-02;2.345")
    with pytest.raises(SourceError, match="set decimal"):
        meter(path)
    assert days(meter(path, decimal=","))["2025-06-01"] == 1234
