"""`clearcast check`, as a user runs it."""

import re
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace

import pandas as pd
import pytest
from typer.testing import CliRunner

from clearcast.cli import app
from clearcast.series.quantities import GHI
from tests.quality.planted import ROME, during, means, replaced, shifted, weather

command = import_module("clearcast.cli.check")  # The package has the function under the same name.

NOW = datetime(2026, 6, 11, 6, tzinfo=UTC)
PLACE = 'latitude = 41.9\nlongitude = 12.5\ntimezone = "Europe/Rome"'
SOURCE = 'source = { kind = "table", path = "sensor.csv" }'
METER = 'meter = { kind = "table", path = "meter.csv" }'
GUIDANCE = 'guidance = { kind = "table", path = "guidance.csv" }'
PLANT = 'plant = { arrays = [{ kwp = 10, tilt = 0, azimuth = "south" }] }'
KW_PER_W_M2 = 0.008


def station(*settings, name="roof"):
    return "\n".join(["[[stations]]", f'id = "{name}"', PLACE, *settings])


def hours(index=(0.95,) * 10, first="2026-06-01"):
    return means(ROME, first, index, 60)


def as_ghi(table):
    return pd.DataFrame({"time_utc_end": table["end"], "ghi_w_m2": table[GHI].round(1)})


def as_power(table, factor=1):
    return pd.DataFrame(
        {"time_utc_end": table["end"], "power_kw": (table[GHI] * KW_PER_W_M2 * factor).round(3)}
    )


def issued(table, hours_before):
    return table.assign(available_utc=table["time_utc_end"].dt.floor("D") - pd.Timedelta(hours=hours_before))


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "time", SimpleNamespace(time=NOW.timestamp))

    def run(*sections, status=0, **tables):
        for name, table in tables.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        (tmp_path / "config.toml").write_text("\n".join(sections))
        before = sorted(tmp_path.iterdir())
        result = CliRunner().invoke(app, ["check", "--config", str(tmp_path / "config.toml")])
        assert result.exit_code == status, result.output
        assert sorted(tmp_path.iterdir()) == before
        return result.output

    return run


def test_a_sound_station_with_guidance_has_no_warning(check):
    table = hours(weather(104), "2026-03-03")
    output = check(
        station(SOURCE, GUIDANCE), sensor=as_ghi(table[: 100 * 24]), guidance=issued(as_ghi(table), 24)
    )
    assert "warnings: 0, errors: 0" in output and "104 usable" in output


def test_it_shows_the_last_days_and_the_altitude_that_was_looked_up(check):
    table = hours()
    output = check(
        station(SOURCE), sensor=as_ghi(replaced(table, during(table, 11, 15) & (table.index > 216), 0))
    )
    assert re.search(r"2026-06-09 +\d+ +0.95 +clear +clear\n +2026-06-10 +\d+ +stuck", output)
    assert "9 good, 1 stuck" in output and "4 h dark under a high sun" in output
    assert re.search(r"altitude: +\d+ m, looked up", output)


def test_a_finding_names_its_key_and_its_reason(check):
    output = check(station(SOURCE), sensor=as_ghi(shifted(hours(), 60)))
    assert re.search(r"\+60 min from solar noon; set source.stamp_timezone.*\(check_stamp_timezone\)", output)


def test_a_feed_that_cannot_be_read_fails_the_check_and_hides_nothing_else(check):
    output = check(station(SOURCE, METER).replace("12.5", "-12.5"), status=1, meter=as_power(hours()))
    assert re.search("error: source: .*sensor.csv", output)
    assert "longitude's sign" in output and "2026-06-01 to 2026-06-10" in output


def test_a_wrong_unit_is_an_error(check):
    table = hours()
    assert "times the clear sky" in check(
        station(SOURCE), status=1, sensor=as_ghi(replaced(table, True, table[GHI] * 3.6))
    )


def test_sunlit_rows_in_the_future_are_reported(check):
    assert "future" in check(station(SOURCE), sensor=as_ghi(hours([0.95] * 12)))


def test_a_late_source_is_told_to_add_guidance(check):
    late = SOURCE.replace('.csv"', '.csv", delay_hours = 168')
    output = check(station(late), sensor=as_ghi(hours([0.9] * 40, "2026-04-25")))
    assert re.search("slot morning.* 8 days before .*add guidance", output)


def test_a_slot_that_comes_after_sunrise_is_reported(check):
    slot = '[[slots]]\nname = "market"\nat = "05:00"\ntimezone = "America/New_York"\ndays_ahead = [0]'
    assert "365 days a year it falls too late" in check(slot, station(SOURCE), sensor=as_ghi(hours()))


def test_a_meter_shows_its_days_energy_and_the_plant_as_stated_and_as_learnt(check):
    meter = as_power(hours(), factor=2)
    output = check(station(METER, PLANT), meter=meter)
    assert re.search(rf"2026-06-10 +{meter['power_kw'][-24:].sum():.1f}\n", output)
    stated, learnt = (
        float(re.search(rf"{name}: +([\d.]+) kWh today", output)[1]) for name in ("stated", "learnt")
    )
    assert 55 < stated < 70 and learnt == pytest.approx(meter["power_kw"][-24:].sum(), rel=0.1)


def test_a_net_meter_is_warned_of(check):
    meter = as_power(hours())
    assert "net meter" in check(station(METER), meter=meter.assign(power_kw=meter["power_kw"] - 1))


def test_a_meter_that_has_shown_no_power_is_warned_of(check):
    assert "no power yet" in check(station(METER), meter=as_power(hours(), factor=0))


def test_guidance_that_the_sun_rules_out_is_counted_and_warned_of(check):
    table = hours([0.9] * 13)
    guidance = issued(as_ghi(replaced(table, during(table, 10, 24) & (table.index >= 11 * 24), 0)), 48)
    output = check(station(SOURCE, GUIDANCE), sensor=as_ghi(hours()), guidance=guidance)
    assert "11 usable, 2 with zeros under a high sun" in output
    assert "slot evening: there is no usable guidance yet for its next forecast, of 2026-06-12" in output


def test_coming_limits_are_listed_in_local_time(check):
    limits = pd.DataFrame({"start": ["2026-06-12T08:00Z"], "end": ["2026-06-12T10:00Z"], "limit_kw": [4]})
    settings = station(SOURCE, PLANT, 'availability = { path = "limits.csv" }')
    output = check(settings, sensor=as_ghi(hours()), limits=limits)
    assert re.search("2026-06-12 10:00 CEST +2026-06-12 12:00 CEST +4", output)


@pytest.mark.parametrize(
    ("factor", "hours_before", "warning"),
    [(1, 24, None), (1000, 24, "check its unit"), (1, -12, "none will be scored")],
)
def test_a_benchmark_must_be_in_time_and_of_the_meters_size(check, factor, hours_before, warning):
    settings = station(METER, 'benchmarks = [{ id = "vendor", path = "vendor.csv" }]')
    vendor = issued(as_power(hours(), factor), hours_before)
    output = check(settings, meter=as_power(hours()), vendor=vendor[vendor["power_kw"] > 0])
    found = re.findall("warning: benchmarks.vendor.*", output)
    assert warning in found[0] if warning else not found


def test_a_portfolio_adds_its_members_clear_days(check):
    members = [station(SOURCE, PLANT, name=name) for name in ("a", "b")]
    output = check(*members, '[[portfolios]]\nid = "both"\nstations = ["a", "b"]', sensor=as_ghi(hours()))
    one, other, both = map(float, re.findall(r"([\d.]+) kWh today", output))
    assert both == pytest.approx(one + other, rel=0.01)


def test_updates_from_daily_totals_are_warned_of(check):
    daily = pd.DataFrame({"date": ["2026-06-09", "2026-06-10"], "ghi_wh_m2": [7000, 6000]})
    output = check('[[slots]]\nname = "live"\nevery_minutes = 15', station(SOURCE), sensor=daily)
    assert "slot live: the source gives only daily totals" in output and "every 15 min" in output


def test_of_a_large_fleet_only_warnings_and_errors_are_shown(check, monkeypatch):
    monkeypatch.setattr(command, "_IN_FULL", 1)
    output = check(station(SOURCE, name="a"), station(SOURCE, name="b"), sensor=as_ghi(hours()))
    assert output.count("until there are 90 good days") == 2 and "altitude" not in output


def test_a_name_cannot_steer_the_terminal(check):
    assert "\x1b" not in check(station(SOURCE, r'name = "a\u001b[2Jb"'), sensor=as_ghi(hours()))
