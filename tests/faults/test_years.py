"""One daemon, whose clock is moved from slot to slot."""

import os
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from clearcast.times import YEAR_DAYS
from tests.faults import rig
from tests.faults.audit import feed, fleet, ids, quiet, settled
from tests.faults.rig import FULL, figure, running, until

STATIONS, DAYS = (20, int(os.environ.get("CLEARCAST_DAYS", 1096))) if FULL else (3, 24)
KEEP_DAYS = min(400, DAYS // 2) if FULL else 7


def usage(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return int(status["VmRSS"].split()[0]) / 1024, int(status["Threads"]), files


def used_mb(install):
    query = """SELECT (page_count - freelist_count) * page_size / 1e6 AS mb
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return install.query(query)[0]["mb"]


def test_every_slot_is_issued_once_and_nothing_grows(install, receiver):
    start = date(2025, 3, 20)  # The short form passes a clock change too.
    history = "2022-01-01" if FULL else "2025-01-01"
    service = f"keep_days = {KEEP_DAYS}\n"
    names = fleet(install, receiver, STATIONS, str(start - timedelta(1)), service, history)
    expected, samples, sizes_mb = [], [], []

    def slot(when, name):
        daemon.set_clock(when)
        expected.extend(f"{station}_{name}" for station in names)
        until(lambda: len(receiver.calls) >= len(expected), 120)
        until(lambda: quiet(install))

    with running(install, f"{start} 21:00", (rig.setting, "daemon.process.WATCH_S", 0.1)) as daemon:
        for today in (start + timedelta(number) for number in range(DAYS)):
            tomorrow = today + timedelta(1)
            slot(f"{today} 21:00", f"{tomorrow}_evening_d1")
            feed(install, names, str(today))
            slot(f"{tomorrow} 04:00", f"{tomorrow}_morning_d0")
            assert daemon.get("metrics").ok
            samples.append(usage(daemon.pid))
            sizes_mb.append(used_mb(install))
        assert daemon.get("healthz").ok
        assert daemon.stop() == 0

    assert Counter(ids(receiver)) == Counter(expected)
    stored = settled(install, receiver)
    assert not any(forecast["late"] for forecast in stored.values())
    assert not install.query("SELECT 1 FROM misses UNION ALL SELECT 1 FROM jobs WHERE failures")
    assert min(row["last_date"] for row in install.query("SELECT * FROM models")) > str(today - timedelta(12))
    kept = len(list((install.state / "forecasts" / "s0").glob("*-evening-d1.json")))
    assert KEEP_DAYS <= kept <= KEEP_DAYS + 5
    assert len(list(install.state.glob("backups/*.db"))) == 7

    sixths = [samples[DAYS * n // 6 : DAYS * (n + 1) // 6] for n in range(6)]
    memory, threads, files = zip(*(map(median, zip(*part, strict=True)) for part in sixths), strict=True)
    yearly_mb = (sizes_mb[-1] - sizes_mb[0]) / (DAYS - 1) * YEAR_DAYS / STATIONS
    figure(f"{DAYS} days, {STATIONS} stations: {len(stored)} forecasts, each once")
    figure(f"the database grew by {yearly_mb:.1f} MB for a station and a year")
    sizes = [path.stat().st_size for path in (install.state / "forecasts/s0").glob("2*")]
    figure(f"a station has {len(sizes)} forecast files, of {sum(sizes) / 1e6:.1f} MB together")
    figure(f"medians of each sixth: RSS MiB {[round(m) for m in memory]}, threads {threads}, files {files}")
    # The first sixth fills the caches. Jobs under way come and go with a thread and a connection each.
    assert memory[-1] < memory[1] * 1.1
    assert threads[-1] <= threads[1] + 3
    assert files[-1] <= files[1] + 6
