"""`clearcast run` as systemd sees it: start, notices, watchdog, reload, log and stop."""

import os
import re
import signal
import socket
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import requests

from clearcast.daemon.systemd import notify
from tests import kit
from tests.faults import rig
from tests.faults.audit import fleet, ids, quiet, settled
from tests.faults.hostile import Hostile
from tests.faults.rig import ANY_PORT, Notices, finished, running, spawned, until

QUICK = (rig.quick,)


def test_the_installed_command_issues_at_its_slot_delivers_serves_metrics_and_stops(install, receiver):
    """Nothing is replaced here, not even the clock. The slot comes by a reload, once the start is over."""

    def configure(name, at):
        slot = f'[[slots]]\nname = "{name}"\nat = "{at:%H:%M:%S}"\ntimezone = "UTC"\ndays_ahead = [2]\n'
        install.configure(ANY_PORT, slot, kit.station_toml(), receiver.toml())

    now = datetime.now(UTC)
    install.write(kit.daily(str(now.date() - timedelta(60)), str(now.date() - timedelta(2))))
    configure("first", now)
    with spawned(install) as (process, notices):
        url = notices.url()
        until(lambda: ids(receiver), 120)
        slot_at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
        configure("next", slot_at)
        process.send_signal(signal.SIGHUP)
        name = f"rome_{slot_at.date() + timedelta(2)}_next_d2"
        until(lambda: name in ids(receiver) and quiet(install))
        metrics = requests.get(url + "metrics", timeout=30).text
        process.terminate()
        notices.until(lambda: process.poll() is not None)
        assert process.returncode == 0
    forecast = settled(install, receiver)[name]
    assert datetime.fromisoformat(forecast["issued_at"]) >= slot_at and not forecast["late"]
    assert f'clearcast_deliveries_total{{webhook="dispatch"}} {len(receiver.calls)}.0\n' in metrics
    assert (install.folder / "log").read_text().endswith(" INFO stopped\n")


def test_a_second_process_on_the_state_folder_is_refused(install, receiver):
    fleet(install, receiver, 1)
    with running(install, "2025-06-01 21:00") as daemon:
        backup = install.state / "backups/clearcast-2025-06-01.db"
        until(backup.exists)
        for command in ("run", "once", f"restore {backup}"):
            status, log = finished(install, "2025-06-01 21:00", command=command)
            assert status == 1 and log.count("\n") == 1 and "another Clearcast process is using" in log
        assert daemon.healthy()


def test_a_port_that_is_taken_is_named_and_readiness_is_not_claimed(install):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        install.configure(f'[service]\nlisten = "127.0.0.1:{taken.getsockname()[1]}"', kit.station_toml())
        with running(install, "2025-06-01 21:00") as daemon:
            assert daemon.wait() == 2
            assert "service.listen: cannot listen" in daemon.log and not daemon.notices()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(install, receiver, number):
    fleet(install, receiver, 1)
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        until(lambda: daemon.notices("WATCHDOG=1"))
        os.kill(daemon.pid, number)
        until(lambda: daemon.notices("STOPPING=1"))
        assert daemon.wait() == 0
        first, *pings, last = daemon.notices()
    assert re.fullmatch(r"READY=1\nSTATUS=Serving http://127.0.0.1:\d+/", first)
    assert (set(pings), last) == ({"WATCHDOG=1"}, "STOPPING=1")


def test_the_notification_socket_may_be_a_path_or_be_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    notify("STATUS=Nobody listens yet")
    with closing(Notices("notify")) as notices:
        notify("READY=1")
        assert notices() == ["READY=1"]


def test_readiness_is_not_lost_to_a_full_queue(monkeypatch):
    with closing(Notices()) as notices:
        monkeypatch.setenv("NOTIFY_SOCKET", notices.address)
        for _ in range(2000):
            notify("WATCHDOG=1", timeout_s=0)
        sender = threading.Thread(target=notify, args=("READY=1", 60))
        sender.start()
        sender.join(0.1)
        assert until(lambda: notices("READY=1")) and len(notices()) < 2000


def test_a_stalled_job_stops_the_watchdog_and_fails_the_health_check_until_it_moves(install, receiver):
    fleet(install, receiver, 1)
    (obstacle := install.folder / "obstacle").touch()
    faults = QUICK, (rig.setting, "daemon.scheduler.STALLED_S", 1), (rig.stuck_while, obstacle)
    with running(install, "2025-06-01 21:00", *faults) as daemon:
        until(lambda: daemon.notices() and re.search("no progress for 1 s in: .*verify", daemon.log))
        pings = len(daemon.notices("WATCHDOG=1"))
        daemon.reload()  # The loop that pings is still going round.
        daemon.reload()
        reply = daemon.get("healthz")
        assert reply.status_code == 503 and "verify: stalled" in reply.json()["problems"]
        assert len(daemon.notices("WATCHDOG=1")) == pings
        obstacle.unlink()
        until(lambda: len(daemon.notices("WATCHDOG=1")) > pings and daemon.healthy())


def test_a_stop_does_not_wait_for_a_webhook_that_hangs_and_the_delivery_stays_owed(install):
    with kit.served(Hostile()) as hostile:
        install.configure(ANY_PORT, kit.station_toml(), hostile.toml("hang"))
        waits = (
            (rig.setting, "outputs.webhooks.DEADLINE_S", 600),
            (rig.setting, "daemon.process.LAST_DELIVERIES_S", 0.1),
        )
        with running(install, "2025-06-01 21:00", *waits) as daemon:
            until(lambda: hostile.calls["hang"])
            assert daemon.stop() == 0
    assert install.query("SELECT state FROM deliveries") == [{"state": "pending"}]


def test_a_reload_takes_a_new_station_and_webhook_and_is_told_to_systemd(install, receiver):
    fleet(install, receiver)
    install.configure(ANY_PORT, kit.station_toml("s0"))
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        daemon.said("issued s0")
        fleet(install, receiver)
        before = time.monotonic_ns() // 1000
        daemon.reload()
        assert until(lambda: ids(receiver)) == ["s1_2025-06-02_evening_d1"]
        _, reloading, ready = [text for text in daemon.notices() if text != "WATCHDOG=1"]
    stamp = int(reloading.removeprefix("RELOADING=1\nMONOTONIC_USEC="))
    assert before <= stamp <= time.monotonic_ns() // 1000 and ready == "READY=1\nSTATUS=Reloaded"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[service]", "[service", "is not valid TOML"),
        ("latitude", "lattitude", "stations[s0].lattitude: unknown key"),
        ('"secret"', '"absent"', "webhooks[dispatch].secret_file: cannot read"),
        ("[service]", '[service]\nstate_dir = "other"', "change only with a restart"),
    ],
)
def test_a_bad_reload_is_refused_and_the_old_configuration_goes_on(install, receiver, old, new, cause):
    fleet(install, receiver, 1)
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        until(lambda: ids(receiver))
        install.path.write_text(install.path.read_text().replace(old, new))
        daemon.reload()
        assert "Reload refused" in daemon.notices("READY=1")[-1]
        assert re.search(f"ERROR not reloaded.*{re.escape(cause)}", daemon.log)
        daemon.set_clock("2025-06-02 04:00")
        until(lambda: "s0_2025-06-02_morning_d0" in ids(receiver))
        assert daemon.healthy()


def test_a_station_removed_by_a_reload_keeps_its_history_and_misses_nothing_meanwhile(install, receiver):
    fleet(install, receiver)
    both = install.path.read_text()
    with running(install, "2025-06-01 21:00", QUICK) as daemon:
        until(lambda: len(ids(receiver)) == 2 and quiet(install))
        days, forecast = install.days("s1"), install.forecast(name="s1")
        install.path.write_text(both.replace(kit.station_toml("s1"), ""))
        daemon.reload()
        daemon.set_clock("2025-06-02 21:00")
        until(lambda: "s0_2025-06-03_evening_d1" in ids(receiver))
        assert 'station="s1"' not in daemon.get("metrics").text
        assert (install.days("s1"), install.forecast(name="s1")) == (days, forecast)
        install.path.write_text(both)
        daemon.reload()
        until(lambda: "s1_2025-06-03_evening_d1" in ids(receiver))
    assert not install.query("SELECT 1 FROM misses WHERE station = 's1'")


def test_in_the_journal_each_line_has_a_priority_and_no_time(install, receiver):
    fleet(install, receiver, 1)
    receiver.answers.append((500, {}))
    with running(install, "2025-06-01 21:00", (rig.in_the_journal,)) as daemon:
        daemon.said("HTTP 500")
        install.path.write_text("[")
        daemon.reload()
        assert daemon.stop() == 0
    lines = daemon.log.splitlines()
    assert all(re.match(r"<[346]>[a-z]", line) for line in lines)
    for start in ("<6>issued s0_2025-06-02_evening_d1 (", "<4>dispatch: deliver: s0_", "<3>not reloaded"):
        assert any(line.startswith(start) for line in lines), start


def test_elsewhere_each_line_has_a_time_and_a_level(install, receiver):
    fleet(install, receiver, 1)
    with running(install, "2025-06-01 21:00") as daemon:
        daemon.said("issued s0")
        assert daemon.stop() == 0
    assert re.fullmatch(r"(\d{4}-\d\d-\d\dT[\d:]{8}[+-]\d{4} INFO \S.*\n)+", daemon.log)
