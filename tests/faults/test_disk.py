"""A full disk, a read-only folder, a locked and a damaged database: a clear error, no loss, and recovery."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

from tests.faults import rig
from tests.faults.audit import command, feed, fleet, ids, quiet, settled, whole_files
from tests.faults.rig import FULL, figure, finished, running, until
from tests.support import need

QUICK, MODES_BIND = (rig.quick,), (rig.without_privileges,)
SHORT_WAIT = (rig.setting, "store.connection.BUSY_S", 0.3)
PAGE = 4096


@pytest.fixture
def small_disk(install):
    install.state.mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "clearcast-test", install.state])
    need(mounting.returncode == 0, "the right to mount a tmpfs")
    yield
    subprocess.run(["umount", "--lazy", install.state], check=True)


@contextmanager
def full(install, spare=0):
    filler = install.state / "filler"
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - spare)
    yield
    filler.unlink()


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield
    for path in (folder, *folder.rglob("*")):
        path.chmod(modes.get(path, 0o644))


@contextmanager
def locked(install):
    with closing(sqlite3.connect(install.state / "clearcast.db", 30, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def started(install, daemon, receiver):
    until(lambda: len(ids(receiver)) == 2 and quiet(install))
    until(lambda: install.query("SELECT 1 FROM jobs WHERE name = 'upkeep'"))
    return whole_files(install)


def recovers(install, daemon, receiver, seen):
    """Without a restart, the slot that the fault held up is issued, filed and delivered."""
    until(lambda: len(set(ids(receiver))) == 4 and quiet(install) and daemon.healthy())
    assert daemon.stop() == 0
    assert len(settled(install, receiver, seen)) == 4
    assert "Traceback" not in daemon.log


def test_a_daemon_on_a_full_disk_says_so_serves_what_it_has_and_recovers(install, receiver, small_disk):
    fleet(install, receiver)
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        seen = started(install, daemon, receiver)
        with full(install):
            daemon.set_clock("2025-06-02 04:00")
            daemon.said("forecast: ")
            reply = daemon.get("healthz")
            assert reply.status_code == 503 and "disk is full; free some space" in reply.text
            assert daemon.get("api/v1/stations/s0/latest").json() == seen["s0_2025-06-02_evening_d1"]
            assert daemon.get("metrics").ok and whole_files(install) == seen
        recovers(install, daemon, receiver, seen)


def test_a_disk_that_fills_at_any_point_of_a_slot_loses_nothing(install, receiver, small_disk):
    names = fleet(install, receiver, last="2025-05-31")
    install.once("2025-06-01 21:00")
    feed(install, names, "2025-06-01")
    saved, calls = shutil.copytree(install.state, install.folder / "saved"), list(receiver.calls)
    for points, spare in enumerate(range(0, 2**23, PAGE if FULL else 24 * PAGE)):  # noqa: B007
        for part in install.state.iterdir():
            shutil.rmtree(part) if part.is_dir() else part.unlink()
        shutil.copytree(saved, install.state, dirs_exist_ok=True)
        receiver.calls[:] = calls
        with full(install, spare):
            status, log = finished(install, "2025-06-02 04:00")
            seen = whole_files(install)
        if status == 0:
            break
        assert status == 1 and "free some space" in log and "Traceback" not in log, log
        assert install.once("2025-06-02 04:01") == 0
        assert len(settled(install, receiver, seen)) == 4 and "2025-06-01" in install.days("s1")
    assert status == 0 and points > 3
    figure(f"the disk filled at {points} points")


def test_a_delivery_that_cannot_be_noted_is_not_sent_over_and_over(install, receiver):
    fleet(install, receiver, 1)
    receiver.answers.append((503, {"Retry-After": "600"}))
    install.once("2025-06-01 21:00")
    with running(install, "2025-06-01 21:00", QUICK, SHORT_WAIT) as daemon:
        daemon.notices.url()
        with locked(install):
            daemon.set_clock("2025-06-01 21:11")
            until(lambda: "deliver: " in daemon.log and len(receiver.calls) > 1)
            pings = len(daemon.notices("WATCHDOG=1"))
            until(lambda: len(daemon.notices("WATCHDOG=1")) > pings + 60)
            assert len(receiver.calls) == 2
        until(lambda: quiet(install))
    assert len(settled(install, receiver)) == 1 and len(receiver.calls) == 2


def test_a_daemon_whose_state_folder_turns_read_only_says_so_and_recovers(install, receiver):
    fleet(install, receiver)
    with running(install, "2025-06-01 21:00", QUICK, MODES_BIND) as daemon:
        seen = started(install, daemon, receiver)
        with read_only(install.state):
            daemon.set_clock("2025-06-02 04:00")
            daemon.said("forecast: ")
            reply = daemon.get("healthz")
            assert reply.status_code == 503 and "let this user write to that folder" in reply.text
        recovers(install, daemon, receiver, seen)


def test_a_read_only_state_folder_is_one_line_at_the_start(install, receiver):
    fleet(install, receiver, 1)
    install.once("2025-06-01 21:00")
    with read_only(install.state):
        status, log = finished(install, "2025-06-02 04:00", MODES_BIND, command="run")
    assert status == 1 and log.count("\n") == 1 and "let this user write to that folder" in log


def test_one_stations_read_only_folder_holds_up_no_other_file_and_no_webhook(install, receiver):
    fleet(install, receiver)
    install.once("2025-06-01 21:00")
    with read_only(install.state / "forecasts/s0"):
        status, log = finished(install, "2025-06-02 04:00", MODES_BIND)
    assert status == 1 and "forecasts/s0: Permission denied; let this user write" in log
    assert len(ids(receiver)) == 4 and install.forecast(name="s1")["slot"] == "morning"
    assert install.once("2025-06-02 04:01") == 0
    assert len(settled(install, receiver)) == 4


def test_a_daemon_whose_database_is_locked_says_so_serves_what_it_has_and_recovers(install, receiver):
    fleet(install, receiver)
    with running(install, "2025-06-01 21:00", QUICK, SHORT_WAIT) as daemon:
        seen = started(install, daemon, receiver)
        with locked(install):
            daemon.set_clock("2025-06-02 04:00")
            daemon.said("forecast: ")
            reply = daemon.get("healthz")
            assert reply.status_code == 503 and "locked; end the other program's transaction" in reply.text
            assert daemon.get("api/v1/stations/s0/latest").ok
        recovers(install, daemon, receiver, seen)


def damage(install, what):
    path = install.state / "clearcast.db"
    if what == "end":
        return os.truncate(path, path.stat().st_size // 2)
    pages = install.query("SELECT rootpage FROM sqlite_master WHERE name = ?", what)
    with path.open("r+b") as file:
        file.seek((pages[0]["rootpage"] - 1) * PAGE if pages else 0)
        file.write(b"\xa5" * PAGE)


@pytest.mark.parametrize("what", ["header", "end", "forecasts", "station_days", "series"])
def test_a_damaged_database_is_named_spoils_no_backup_and_is_restored_without_loss(install, receiver, what):
    names = fleet(install, receiver, last="2025-05-31")
    install.once("2025-06-01 21:00")
    install.once("2025-06-02 04:00")  # After the backup that will be restored.
    seen = whole_files(install)
    backups = {path: path.read_bytes() for path in install.state.glob("backups/*")}
    damage(install, what)
    feed(install, names, "2025-06-01")
    status, log = finished(install, "2025-06-02 21:00")
    assert status == 1 and "the database is damaged; `clearcast restore` a backup" in log
    assert "Traceback" not in log
    assert command(install, "backup").exit_code == 1
    assert {path: path.read_bytes() for path in install.state.glob("backups/*")} == backups
    assert finished(install, "2025-06-02 21:01", command=f"restore {min(backups)}")[0] == 0
    assert install.once("2025-06-02 21:02") == 0
    assert len(settled(install, receiver, seen)) == 6 and "2025-06-01" in install.days("s0")


def test_a_daemon_that_meets_damage_says_so_and_stays_up(install, receiver):
    fleet(install, receiver)
    install.once("2025-06-01 21:00")
    damage(install, "series")
    with running(install, "2025-06-02 04:00", QUICK) as daemon:
        daemon.said("forecast: ")
        reply = daemon.get("healthz")
        assert reply.status_code == 503 and "the database is damaged" in reply.text
        assert daemon.stop() == 0


def test_a_daemon_whose_database_is_deleted_says_so_and_begins_no_empty_one(install, receiver):
    fleet(install, receiver)
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        started(install, daemon, receiver)
        (install.state / "clearcast.db").unlink()
        daemon.said("there is no database at")
        assert not daemon.healthy() and daemon.stop() == 0
    assert not (install.state / "clearcast.db").exists()
    backup = install.state / "backups/clearcast-2025-06-01.db"
    assert finished(install, "2025-06-01 22:00", command=f"restore {backup}")[0] == 0
    assert install.once("2025-06-02 04:00") == 0 and len(settled(install, receiver)) == 4
