"""What a daemon with plants and updates takes of memory and disk.

CLEARCAST_PLANTS and CLEARCAST_DAYS set the size, for a machine that is too slow for the whole.
"""

import os
from datetime import date, timedelta
from statistics import median

import pandas as pd

from clearcast.times import YEAR_DAYS
from tests.faults import rig
from tests.faults.audit import quiet, settled
from tests.faults.growing import Portfolio, updated
from tests.faults.rig import figure, full_form, running, until
from tests.faults.test_years import usage, used_mb

PLANTS, DAYS = int(os.environ.get("CLEARCAST_PLANTS", 100)), int(os.environ.get("CLEARCAST_DAYS", 90))
WATCHFUL = (rig.setting, "daemon.process.WATCH_S", 0.1)
DOCUMENTED_MB = 12.5  # For a plant and a year, in docs/operations.md.
UPDATES_MB = 20  # The most that a year of updates may add for a station.


def step(daemon, south, when):
    daemon.set_clock(south.feed(when))
    until(lambda: len(updated(south.install, when)) > len(south.names), 600)


@full_form
def test_a_season_of_plants_and_updates_takes_flat_memory_and_the_documented_space(install, receiver):
    """The clock goes from one day's slot to the next, so there is one round of updates a day."""
    days = [date(2026, 3, 1) + timedelta(number) for number in range(DAYS + 1)]
    south = Portfolio(install, receiver, PLANTS, "2026-01-15", str(days[-1] + timedelta(1)))
    samples, expected = [], set()
    with running(install, south.feed(f"{days[0]} 11:30"), WATCHFUL) as daemon:
        until(lambda: receiver.calls, 1200)
        for today in days:
            step(daemon, south, f"{today} 11:30")
            expected |= south.bids(today + timedelta(1))
            until(lambda: expected <= {call["id"] for call in receiver.calls} and quiet(install), 600)  # noqa: B023
            assert daemon.get("metrics").ok
            samples.append((*usage(daemon.pid), used_mb(install)))
        assert daemon.healthy() and daemon.stop() == 0

    stored = settled(install, receiver)
    assert set(stored) == expected and not any(one["late"] or one.get("filled") for one in stored.values())
    assert not install.query("SELECT 1 FROM misses UNION ALL SELECT 1 FROM jobs WHERE failures")
    sixths = [samples[1 + DAYS * n // 6 : 1 + DAYS * (n + 1) // 6] for n in range(6)]
    memory, threads, files, _ = zip(*(map(median, zip(*part, strict=True)) for part in sixths), strict=True)
    yearly_mb = (samples[-1][-1] - samples[1][-1]) / (DAYS - 1) * YEAR_DAYS / (PLANTS + 1)
    files_mb = sum(path.stat().st_size for path in install.state.glob("forecasts/p0/2*")) / len(days) / 1e6
    figure(f"{DAYS} days, {PLANTS} plants and their portfolio: {len(stored)} forecasts, each once")
    figure(f"a year of one of them: {yearly_mb:.1f} MB of database, {files_mb * YEAR_DAYS:.1f} MB of files")
    figure(f"medians of each sixth: RSS MiB {[round(m) for m in memory]}, threads {threads}, files {files}")
    assert yearly_mb < DOCUMENTED_MB * 1.25
    assert memory[-1] < memory[1] * 1.1 and threads[-1] <= threads[1] + 3 and files[-1] <= files[1] + 6


@full_form
def test_a_year_of_updates_adds_little(install, receiver):
    """Every update of an equinox, whose length is the year's mean. Only `series` keeps anything of them."""
    south = Portfolio(install, receiver, 1, "2026-02-20", "2026-03-23")
    install.once(south.feed("2026-03-20 11:30"))
    with running(install, south.feed("2026-03-21 06:00"), WATCHFUL) as daemon:
        for moment in pd.date_range("2026-03-21 06:30", "2026-03-21 18:00", freq="15min"):
            step(daemon, south, str(moment))
        assert daemon.stop() == 0
    install.once(south.feed("2026-03-22 01:00"))
    assert len(install.query("SELECT 1 FROM updates")) == 2
    assert len(install.query("SELECT 1 FROM deliveries WHERE message LIKE '%live%'")) == 2
    assert not install.query("SELECT 1 FROM messages WHERE type LIKE '%updated'")
    rows = install.query(
        """SELECT name, length(packed_rows) AS bytes FROM series WHERE station = 'p0'
        AND name IN ('updates by lead', 'power errors by day') AND last_date >= '2026-03-21'"""
    )
    yearly_mb = {row["name"]: round(row["bytes"] * YEAR_DAYS / 1e6, 1) for row in rows}
    figure(f"a year of 15-minute updates adds at most, in MB for a station: {yearly_mb}")
    assert len(yearly_mb) == 2 and sum(yearly_mb.values()) < UPDATES_MB
