"""SIGKILL, at chosen points and at random."""

import random
import shutil
import signal
import sqlite3
import time
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from itertools import count

import pytest

from clearcast.store.connection import prepare
from tests import kit
from tests.faults.audit import feed, fleet, ids, peek, quiet, settled, sound_after_a_kill, whole_files
from tests.faults.growing import Portfolio, updated
from tests.faults.rig import FULL, figure, finished, full_form, killed_at, killed_in_sql, running, until
from tests.store import release_sample
from tests.store.test_versions import dump

KILLED = -signal.SIGKILL


def each_point(install, receiver, when, command="once", stride=1):
    """From the same state each time, yields what the files held after a kill one step further on."""
    saved, calls, steps = install.folder / "saved", list(receiver.calls), Counter()
    install.state.mkdir(exist_ok=True)
    shutil.copytree(install.state, saved)
    for point in count(step=stride):
        shutil.rmtree(install.state)
        shutil.copytree(saved, install.state)
        receiver.calls[:] = calls
        status, log = finished(install, when, (killed_at, point, str(install.state)), command=command)
        if status != KILLED:
            assert status == 0, log
            break
        steps[log.rpartition("killed before ")[2].split()[0]] += 1
        yield sound_after_a_kill(install)
    figure(f"killed at {steps.total()} points: {dict(steps)}")
    assert steps.keys() >= {"commit", "fsync", "rename"} if stride == 1 else len(steps) > 1


def test_a_kill_between_any_two_durable_writes_of_a_slot_loses_nothing(install, receiver):
    names = fleet(install, receiver, 2 if FULL else 1, service="keep_days = 7\nbackups = 2\n")
    for day in range(1, 15):  # So that this round also retrains, deletes old files and rotates a backup.
        install.once(f"2025-06-{day:02} 21:00")
        feed(install, names, f"2025-06-{day + 1:02}")
        install.once(f"2025-06-{day + 1:02} 04:00")
    next(install.state.glob("backups/*06-15.db")).unlink()
    for seen in each_point(install, receiver, "2025-06-15 21:00"):
        assert install.once("2025-06-15 21:01") == 0
        assert len(settled(install, receiver, seen)) == 29 * len(names)
        assert install.forecast(name="s0")["id"] == "s0_2025-06-16_evening_d1"
        assert sorted(path.stem[-2:] for path in install.state.glob("backups/*")) == ["14", "15"]


@full_form
def test_a_kill_between_any_two_durable_writes_of_the_first_start_loses_nothing(install, receiver):
    fleet(install, receiver)
    for seen in each_point(install, receiver, "2025-06-01 21:00"):
        assert install.once("2025-06-01 21:01") == 0
        assert len(settled(install, receiver, seen)) == 2
        assert len(install.days("s1")) == 93


@full_form
def test_a_kill_between_any_two_durable_writes_of_a_restore_loses_nothing(install, receiver):
    fleet(install, receiver)
    install.once("2025-06-01 21:00")
    install.once("2025-06-02 04:00")
    command = f"restore {install.state}/backups/clearcast-2025-06-01.db"
    for seen in each_point(install, receiver, "2025-06-02 04:10", command):
        assert install.once("2025-06-02 04:11") == 0
        assert len(settled(install, receiver, seen)) == 4


def test_a_kill_between_any_two_durable_writes_of_a_portfolios_slot_and_updates_loses_nothing(
    install, receiver
):
    south = Portfolio(install, receiver, 2 if FULL else 1, "2026-05-24", "2026-06-03", "backups = 0\n")
    install.once(south.feed("2026-05-31 11:30"))
    for seen in each_point(install, receiver, south.feed("2026-06-01 11:30"), stride=1 if FULL else 11):
        assert install.once("2026-06-01 11:45") == 0
        assert set(settled(install, receiver, seen)) == south.bids("2026-06-01") | south.bids("2026-06-02")
        assert updated(install, "2026-06-01 11:45") == {*south.names, "south"}
        assert install.forecast(name="south")["filled"] == []
        assert install.days("p0")["2026-05-31"]["energy_kwh"] > 0


@pytest.mark.parametrize("fault", [killed_in_sql, killed_at])
def test_a_kill_during_the_migration_leaves_one_version_or_the_other_whole(install, receiver, fault):
    release_sample.configure(install, receiver.toml())
    release_sample.unpack(install)
    path, kills = install.state / "clearcast.db", 0
    first = dump(path)
    prepare(install.state)
    second = dump(path)
    for point in count(step=1 if FULL else 20 if fault is killed_in_sql else 3):
        shutil.rmtree(install.state)
        release_sample.unpack(install)
        where = (point,) if fault is killed_in_sql else (point, str(install.state))
        status, _ = finished(install, release_sample.LAST_RUN, (fault, *where))
        ((version,),) = peek(install, "PRAGMA user_version")
        if version == 1:
            assert status == KILLED and dump(path) == first
            prepare(install.state)
            assert dump(path) == second
        assert dump(install.state / "backups/before-version-2.db") == first
        assert peek(install, "PRAGMA integrity_check") == [("ok",)]
        if version == 2:
            break
        kills += 1
    figure(f"{kills} kills left version 1 as it was")
    assert kills > 1


def test_a_kill_while_a_file_is_written_leaves_the_old_one_until_the_new_one_is_whole(install, receiver):
    fleet(install, receiver, 1)
    install.once("2025-06-01 21:00")
    old = install.forecast(name="s0")
    fault = (killed_at, 0, str(install.state), "rename .latest.json")
    assert finished(install, "2025-06-02 04:00", fault)[0] == KILLED
    assert install.forecast(name="s0") == old
    install.once("2025-06-02 04:01")
    assert install.forecast(name="s0")["id"] == "s0_2025-06-02_morning_d0"


@pytest.mark.parametrize(("sent", "calls"), [(0, ["s0", "s1"]), (1, ["s0", "s0", "s1"])])
def test_a_kill_between_the_commit_and_the_webhook_sends_it_under_the_same_id(install, receiver, sent, calls):
    fleet(install, receiver)
    assert finished(install, "2025-06-01 21:00", (killed_at, sent, str(install.state), "send"))[0] == KILLED
    seen = whole_files(install)
    assert len(seen) == 2
    install.once("2025-06-01 21:05")
    assert ids(receiver) == [f"{name}_2025-06-02_evening_d1" for name in calls]
    settled(install, receiver, seen)


def undone(install, forecasts, today):
    """The first thing that a killed daemon had still to do."""
    with suppress(sqlite3.OperationalError):  # It has not made its tables yet.
        if peek(install, "SELECT count(*) FROM forecasts")[0][0] == forecasts:
            if peek(install, "SELECT 1 FROM forecasts WHERE NOT filed"):
                return "files"
            if peek(install, "SELECT 1 FROM deliveries WHERE state = 'pending'"):
                return "webhooks"
            return None if (install.state / f"backups/clearcast-{today}.db").exists() else "backup"
    return "forecasts"


def test_kills_at_random_moments_of_a_daemons_work_lose_nothing(install, receiver):
    names, wanted = fleet(install, receiver, 6), 200 if FULL else 10
    receiver.handle_error = lambda *_: None  # A kill may cut a call anywhere.
    chance, kills, seen, typical_s = random.Random(6), Counter(), {}, 0.2
    for slots in count(1):
        today = date(2025, 6, 1) + timedelta(slots // 2)
        when = kit.at(f"{today} {'21:00' if slots % 2 else '04:00'}")
        if slots > 1 and slots % 2:
            feed(install, names, str(today))
        for attempt in count():
            with running(install, when + 2 * attempt) as daemon:
                daemon.notices.url()  # The jobs begin now.
                time.sleep(chance.uniform(0, typical_s))
                assert daemon.kill() == KILLED
            for name, forecast in sound_after_a_kill(install).items():
                assert seen.setdefault(name, forecast) == forecast
            left = undone(install, slots * len(names), today)
            typical_s *= 1.1 if left else 0.7  # It follows the machine's speed.
            kills.update([left] if left else [])  # A kill that found all done does not count.
            if not left or kills.total() == wanted:
                break
        if kills.total() == wanted:
            break
    with running(install, when + 300) as daemon:
        until(lambda: len(set(ids(receiver))) == slots * len(names) and quiet(install))
        until((install.state / f"backups/clearcast-{today}.db").exists)
        assert daemon.stop() == 0
    stored = settled(install, receiver, seen)
    figure(f"{wanted} kills over {slots} slots, by what was left to do: {dict(kills)}")
    figure(f"{len(stored)} forecasts, all delivered; {len(ids(receiver)) - len(stored)} deliveries repeated")
