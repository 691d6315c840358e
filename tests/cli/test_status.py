import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from clearcast.cli import app
from tests import kit
from tests.web import fleet, plants


@pytest.fixture
def network(tmp_path_factory):
    return fleet.built(tmp_path_factory.getbasetemp())


@pytest.fixture
def producer(tmp_path_factory):
    return plants.built(tmp_path_factory.getbasetemp())


@pytest.fixture
def status(monkeypatch):
    def run(install, *words, now=fleet.NOW, code=0):
        """The output's lines, with single spaces."""
        monkeypatch.setattr("time.time", lambda: now)
        result = CliRunner().invoke(app, ["status", *words, "--config", str(install.path)])
        assert result.exit_code == code, result.output
        return [" ".join(line.split()) for line in result.output.splitlines()]

    return run


def test_it_shows_the_latest_forecast_by_date(network, status):
    calls = (network.forecast()[key] for key in ("two_class", "three_class"))
    chances = " ".join(f"{c['label']} {c['probabilities'][c['class'] - 1]:.0%}" for c in calls)
    assert f"rome 2025-12-22 {chances} 60 min ok" in status(network)


def test_it_says_why_a_forecast_is_degraded(network, status):
    assert status(network, "stopped")[2].endswith("3 days degraded (old_measurements)")


def test_polar_night_has_no_class_and_needs_no_attention(network, status):
    lines = status(network, "polar")
    assert (lines[2], lines[-1]) == ("polar 2025-12-22 – no_sun", "Nothing needs attention.")


def test_a_named_station_has_every_window(network, status):
    rows = re.findall(r"decayed evening d1 (\d+) days 12 100% / 0%", "\n".join(status(network, "decayed")))
    assert rows == ["30", "90", "365"]


def test_the_fleets_days_are_pooled(network, status):
    (pooled,) = (line for line in status(network) if line.startswith("all 9 "))  # No longer window has more.
    assert pooled.startswith("all 9 30 days 24 ")


def test_deliveries_are_counted(network, status):
    assert "dispatch 0 14 0" in status(network)


def test_a_trouble_that_stations_share_is_told_once(network, status):
    lines = status(network, "rome", "polar", now=fleet.NOW + 86400)
    assert "rome, polar: A forecast is 60 min overdue" in lines


def test_it_tells_when_the_jobs_last_ran(network, status):
    assert "The jobs last ran 3 days ago." in status(network, now=fleet.NOW + 3 * 86400)


def test_a_large_fleet_is_cut_to_its_troubled_stations_unless_all_are_asked_for(network, status, monkeypatch):
    monkeypatch.setattr(sys.modules["clearcast.cli.status"], "_LISTED", 2)
    lines = status(network)
    assert [line.split()[0] for line in lines[2:4]] == ["stopped", "drifting"]
    assert (lines[4], lines[-1]) == ("and 7 more: name a station, or pass --all", "and 5 more stations")
    lines = status(network, "--all")
    assert {line.split()[0] for line in lines[2 : lines.index("")]} == set(fleet.ALERTS)


def test_a_station_that_the_jobs_have_not_met_has_nothing_yet(network, status, tmp_path):
    install = fleet.copy(network, tmp_path)
    install.configure(kit.station_toml("added"))
    assert status(install)[2] == "added none yet no data"


def test_an_unknown_station_is_wrong_usage(network, status):
    assert "there is no station 'nowhere'" in status(network, "nowhere", code=2)[0]


def test_without_a_database_it_names_the_remedy_and_makes_none(install, status):
    assert "`clearcast once`" in status(install, code=1)[0] and not install.state.exists()


def test_it_tells_when_the_next_forecast_comes(network, status):
    assert "The next forecast comes tomorrow at 21:00 CET." in status(network, "rome")


def test_a_trouble_is_followed_by_its_remedy(network, status):
    lines = status(network, "stopped")
    assert (
        lines[-2] == "stopped: No measurements for 3 days"
        and str(network.folder / "stopped.csv") in lines[-1]
    )


def test_guidance_has_its_own_days(network, status):
    assert any(
        re.fullmatch(r"rome evening d1 30 days 12 .* on 12 days", line) for line in status(network, "rome")
    )


def test_a_portfolio_has_its_energy_and_bid(producer, status):
    energy = producer.forecast(name="south")["energy_kwh"]
    figures = " ".join(f"{energy[level]:,.0f}" for level in ("p10", "p50", "p90", "bid"))
    for words in ((), ("south",)):
        assert any(
            line.startswith(f"south 2025-06-21 {figures}")
            for line in status(producer, *words, now=plants.NOW)
        )


def test_a_benchmark_has_its_error_and_its_cost(producer, status):
    excess_kwh = plants.VENDOR_EXCESS * sum(plants.measured_kwh("field", day) for day in plants.SCORED_DATES)
    error, cost = (
        line
        for line in status(producer, now=plants.NOW)
        if line.startswith("field evening d1 90 days vendor 3")
    )
    assert error.count("%)") == 4 and float(cost.split()[-2]) == pytest.approx(
        30 * excess_kwh / 1000, rel=0.01
    )


@pytest.mark.parametrize(("name", "last_column"), [("roof", "energy_kwh"), ("rome", "flag")])
def test_the_history_ends_with_the_energy_only_for_a_meter(network, producer, name, last_column):
    install = producer if name == "roof" else network
    header, first, *_ = (
        CliRunner().invoke(app, ["history", name, "--config", str(install.path)]).stdout.splitlines()
    )
    assert header.split(",")[-1] == last_column and header.count(",") == first.count(",")
    if name == "roof":
        assert float(first.split(",")[-1]) == pytest.approx(plants.measured_kwh(name, plants.FIRST), rel=1e-4)


def test_it_imports_nothing_heavy(producer):
    command = [sys.executable, "-X", "importtime", "-m", "clearcast", "status", "--config", producer.path]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pydantic" in imports and not re.findall(r"\| +(numpy|pandas|flask|requests)$", imports, re.M)
