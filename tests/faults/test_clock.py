"""Outages, and a wall clock that steps."""

import time
from collections import Counter
from pathlib import Path

from tests import kit
from tests.faults import rig
from tests.faults.audit import feed, fleet, ids, quiet, settled
from tests.faults.rig import ANY_PORT, running, spawned, until
from tests.support import need

QUICK = (rig.quick,)


def test_a_host_that_is_down_over_its_slot_issues_one_late_forecast(install, receiver):
    fleet(install, receiver, 1, service='[[slots]]\nname = "bid"\nat = "11:00"\ndays_ahead = [1]\n')

    def come_up(when):
        with running(install, when, QUICK) as daemon:
            until(lambda: daemon.notices("READY=1") and noted(install, "forecast", when) and quiet(install))
            assert daemon.stop() == 0

    for when in ("10:50", "12:10", "12:20"):
        come_up(f"2025-06-02 {when}")
    assert ids(receiver) == ["s0_2025-06-03_bid_d1"]
    forecast = install.forecast(name="s0")
    assert forecast["late"] and forecast["issued_at"].startswith("2025-06-02T10:10")


def noted(install, job, since):
    return install.query("SELECT 1 FROM jobs WHERE name = ? AND success_at >= ?", job, kit.at(since))


def test_after_a_weeks_outage_it_catches_up_and_makes_nothing_up(install, receiver):
    names = fleet(install, receiver, 1)
    install.once("2025-06-01 21:00")
    for day in range(2, 8):
        feed(install, names, f"2025-06-{day:02}")
    with running(install, "2025-06-08 22:00", QUICK) as daemon:
        until(lambda: len(receiver.calls) == 4 and quiet(install))
        until(lambda: noted(install, "retrain", "2025-06-08 22:00"))
        until((install.state / "backups/clearcast-2025-06-08.db").exists)
        assert 'clearcast_missed_forecasts_total{station="s0"} 13.0\n' in daemon.get("metrics").text
        assert daemon.healthy() and daemon.stop() == 0
    assert sorted(settled(install, receiver)) == ["s0_2025-06-02_evening_d1", "s0_2025-06-09_evening_d1"]
    forecast = install.forecast(name="s0")
    assert forecast["late"] and forecast["last_observed_date"] == "2025-06-07"
    told = ["s0_2025-06-08_evening_d1_missed", "s0_2025-06-08_morning_d0_missed"]
    assert sorted(ids(receiver, "forecast.missed")) == told


def test_the_jobs_go_on_when_the_systems_clock_steps_forward_and_back(install):
    """With libfaketime, so that APScheduler's clock steps too."""
    library = need(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None), "libfaketime")
    clock = install.folder / "clock"

    def step(when):
        (new := clock.with_suffix(".new")).write_text(f"{kit.at(when) - time.time():+.0f}\n")
        new.replace(clock)

    def issued():
        return [row["id"][13:] for row in install.query("SELECT id FROM messages ORDER BY rowid")]

    install.configure(ANY_PORT, kit.station_toml())
    install.write(kit.daily("2025-05-01", "2025-05-31"))
    step("2025-06-01 20:00")
    faked = {"FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_NO_CACHE": "1", "DONT_FAKE_MONOTONIC": "1"}
    with spawned(install, LD_PRELOAD=str(library), **faked) as (process, notices):
        notices.url()
        step("2025-06-01 21:01")
        until(lambda: issued() and noted(install, "deliver", "2025-06-01 21:00"), 120)
        step("2025-06-01 20:30")
        until(lambda: "WARNING the clock stepped by -" in (install.folder / "log").read_text())
        until(lambda: not any(noted(install, job, "2025-06-01 21:00") for job in ("deliver", "forecast")))
        install.write(kit.daily("2025-04-30", "2025-05-31"))
        step("2025-06-01 21:09")  # Over the same slot again.
        until(lambda: "2025-04-30" in install.days() and noted(install, "forecast", "2025-06-01 21:08"))
        step("2025-06-02 04:01")
        until(lambda: len(issued()) > 1)
        process.terminate()
        notices.until(lambda: process.poll() is not None)
        assert process.returncode == 0
    assert issued() == ["02_evening_d1", "02_morning_d0"]


def test_a_clock_that_was_a_year_ahead_for_a_while_costs_no_file_backup_or_slot(install, receiver):
    fleet(install, receiver, 1, service="keep_days = 7\nbackups = 3\n")
    install.once("2025-05-31 21:00")
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        until(lambda: noted(install, "upkeep", "2025-06-01 21:00") and quiet(install))
        before = {*install.state.glob("forecasts/s0/*"), *install.state.glob("backups/*")}
        daemon.set_clock("2026-06-01 21:00")
        until(lambda: "s0_2026-06-02_evening_d1" in ids(receiver))
        until(lambda: noted(install, "upkeep", "2026-06-01 21:00") and quiet(install))
        daemon.set_clock("2025-06-02 04:00")
        until(lambda: "s0_2025-06-02_morning_d0" in ids(receiver) and quiet(install))
        assert daemon.healthy() and daemon.stop() == 0
    assert all(path.exists() for path in before)
    assert install.forecast(name="s0")["id"] == "s0_2025-06-02_morning_d0"
    assert max(Counter(ids(receiver)).values()) == 1


def test_a_host_that_boots_years_in_the_past_issues_nothing_until_its_clock_is_set(install, receiver):
    fleet(install, receiver, 1)
    install.once("2025-06-01 21:00")
    with running(install, "2019-02-14 21:00", QUICK) as daemon:
        daemon.said("the clock says 2019-02-14, which is before the first forecast")
        assert not daemon.healthy()
        daemon.set_clock("2025-06-02 04:00")
        until(lambda: len(ids(receiver)) == 2 and quiet(install) and daemon.healthy())
    assert sorted(settled(install, receiver)) == ["s0_2025-06-02_evening_d1", "s0_2025-06-02_morning_d0"]
    assert not install.query("SELECT 1 FROM misses")
